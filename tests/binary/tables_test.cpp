// The parsers of unwind tables, exception tables and sled maps.
#include <gmock/gmock.h>

#include "binary/byte_reader.h"
#include "binary/exception_table.h"
#include "binary/sled_map.h"
#include "binary/unwind_table.h"
#include "binary/workshop.h"

namespace luge::binary {
namespace {

using ::testing::ElementsAre;
using ::testing::FieldsAre;
using ::testing::Optional;

TEST(ByteReader, ReadsVariableLengthNumbers) {
    const uint8_t bytes[] = {0xe5, 0x8e, 0x26, 0x7f, 0x80};
    ByteReader reader(bytes, 0);
    EXPECT_EQ(reader.read_uleb(), 624485);
    EXPECT_EQ(reader.read_sleb(), -1);
    EXPECT_TRUE(reader.ok());
    reader.read_uleb();
    EXPECT_FALSE(reader.ok());
}

TEST(UnwindTable, GivesTheRangeAndTheFrameOfAFunction) {
    testing::Workshop shop;
    ElfFile file(shop.build("gcc -shared -nostdlib", "a.s", R"(
        .globl f
        f: .cfi_startproc
           push %rbp
           .cfi_def_cfa_offset 16
           .cfi_offset %rbp, -16
           mov %rsp, %rbp
           .cfi_def_cfa_register %rbp
           .cfi_remember_state
           pop %rbp
           .cfi_def_cfa %rsp, 8
           ret
           .cfi_restore_state
           hlt
           .cfi_undefined %rip
           hlt
           .cfi_endproc
    )"));
    uint64_t f = file.find_export("f").value_or(0);
    std::vector<FrameDescription> table = read_unwind_table(file);
    ASSERT_EQ(table.size(), 1);
    EXPECT_EQ(table[0].address, f);
    EXPECT_EQ(table[0].size, 8);
    std::vector<FrameRow> rows;
    ASSERT_TRUE(read_frame_rows(table[0], rows));
    EXPECT_THAT(rows, ElementsAre(FieldsAre(f, 7, 8, false), FieldsAre(f + 1, 7, 16, false),
                                  FieldsAre(f + 4, 6, 16, false), FieldsAre(f + 5, 7, 8, false),
                                  FieldsAre(f + 6, 6, 16, false), FieldsAre(f + 7, 6, 16, true)));
}

TEST(UnwindTable, ReportsDamagedInstructions) {
    const uint8_t restores_nothing[] = {0x0b};
    std::vector<FrameRow> rows;
    EXPECT_FALSE(read_frame_rows({.address = 16, .size = 1, .instructions = restores_nothing}, rows));
    EXPECT_EQ(rows.size(), 1);
}

TEST(ExceptionTable, ListsLandingPads) {
    // No base, no types, and three call sites in ULEB128, of which the second has no pad.
    const std::vector<uint8_t> table = {0xff, 0xff, 0x01, 12, 0, 5, 0x20, 0, 5, 5, 0, 0, 10, 5, 0x31, 1};
    EXPECT_THAT(read_landing_pads(table, 0x9000, 0x1000, 0x100), Optional(ElementsAre(0x1020, 0x1031)));
    EXPECT_EQ(read_landing_pads(Bytes(table).first(table.size() - 1), 0x9000, 0x1000, 0x100), std::nullopt);
}

TEST(ExceptionTable, TakesAnExplicitBase) {
    const std::vector<uint8_t> table = {0x1b, 0xff, 0xef, 0xff, 0xff, 0xff, 0x01, 4, 0, 5, 7, 0};
    EXPECT_THAT(read_landing_pads(table, 0x9000, 0x1000, 0x100), Optional(ElementsAre(0x8007)));
}

TEST(SledMap, FindsTheEntryAndTheExit) {
    testing::Workshop shop;
    if (!shop.can_run("clang --version")) GTEST_SKIP() << "clang is not installed";
    ElfFile file(shop.build("clang -O2 -shared -fPIC -fxray-instrument -fxray-instruction-threshold=1", "a.c",
                            "int f(int x) { return x + 1; }"));
    uint64_t f = file.find_export("f").value_or(0);
    std::vector<Sled> sleds = read_sled_map(file);
    const uint64_t map = file.find_section("xray_instr_map")->address;
    ASSERT_THAT(sleds, ElementsAre(FieldsAre(f, f, SledKind::kEntry, map, false),
                                   FieldsAre(::testing::Gt(f), f, SledKind::kExit, map + 32, false)));
    EXPECT_EQ(file.bytes_at(sleds[1].address)[0], 0xc3);
}

}  // namespace
}  // namespace luge::binary

// What ElfFile reads from sound files, and what it says of the others.
#include "binary/elf_file.h"

#include <elf.h>
#include <gmock/gmock.h>
#include <sys/stat.h>

#include "binary/byte_reader.h"
#include "binary/workshop.h"
#include "support/error.h"

namespace luge::binary {
namespace {

using ::testing::HasSubstr;

constexpr std::string_view kProgram = R"(
    #include <stdio.h>
    int shown(void) { return puts("hello"); }
    int (*pointers[])(void) = {shown, shown, shown};
    int main(void) { return shown(); })";

class ElfFileTest : public ::testing::Test {
protected:
    template <typename... Args>
    static std::string complaint(const Args&... args) {
        try {
            ElfFile file(args...);
            return "none";
        } catch (const Error& error) {
            return error.what();
        }
    }

    std::filesystem::path build(std::string_view options) {
        return shop.build(fmt::format("gcc {}", options), "a.c", kProgram);
    }

    testing::Workshop shop;
};

TEST_F(ElfFileTest, DescribesALibrary) {
    ElfFile file(build("-shared -fPIC -Wl,-soname,libsample.so.3 -Wl,--build-id=0x0123456789abcdef"));
    EXPECT_EQ(file.soname(), "libsample.so.3");
    EXPECT_EQ(file.build_id(), "0123456789abcdef");
    EXPECT_EQ(file.interpreter(), "");
    EXPECT_FALSE(file.is_static());
    EXPECT_EQ(file.dynamic_address(), file.find_section(".dynamic")->address);
    EXPECT_TRUE(file.find_section(".text")->contains(file.find_export("shown").value_or(0)));
    EXPECT_EQ(file.find_export("puts"), std::nullopt);
}

TEST_F(ElfFileTest, TellsStaticProgramsFromDynamicOnes) {
    EXPECT_THAT(ElfFile(build("")).interpreter(), HasSubstr("ld-linux"));
    EXPECT_FALSE(ElfFile(build("-no-pie")).is_static());
    EXPECT_TRUE(ElfFile(build("-static")).is_static());
    EXPECT_TRUE(ElfFile(build("-static-pie")).is_static());
}

TEST_F(ElfFileTest, FindsTheDefaultVersionOfAnExport) {
    shop.write("versions", "V1 {}; V2 {};");
    ElfFile file(shop.build("gcc -shared -Wl,--version-script=versions", "a.c", R"(
        __attribute__((symver("twin@V1"))) int older(void) { return 1; }
        __attribute__((symver("twin@@V2"))) int newer(void) { return 2; })"));
    EXPECT_EQ(file.find_export("twin"), file.find_export("newer"));
    EXPECT_NE(file.find_export("twin"), file.find_export("older"));
}

TEST_F(ElfFileTest, NamesTheValueOfAnUnboundSlot) {
    for (const char* options :
         {"-Wl,-z,lazy", "-Wl,-z,lazy -no-pie", "-Wl,-z,lazy -fcf-protection -Wl,-z,ibtplt"}) {
        ElfFile file(build(options));
        Relocation slot = file.relocations().back();
        ASSERT_EQ(slot.type, R_X86_64_JUMP_SLOT) << options;
        EXPECT_EQ(file.import_name_at(load<uint64_t>(file.bytes_at(slot.address))), "puts") << options;
        EXPECT_EQ(file.import_name_at(file.entry_point()), "") << options;
    }
}

TEST_F(ElfFileTest, UnpacksPackedRelocations) {
    auto pointers_in = [](const ElfFile& file) {
        return std::ranges::count_if(file.relocations(), [&](const Relocation& relocation) {
            return relocation.type == R_X86_64_RELATIVE &&
                   static_cast<uint64_t>(relocation.addend) == file.find_export("shown");
        });
    };
    const std::filesystem::path packed = build("-rdynamic -Wl,-z,pack-relative-relocs");
    if (!shop.can_run("readelf -SW '" + packed.string() + "' | grep -F .relr.dyn"))
        GTEST_SKIP() << "the linker does not pack relocations";
    EXPECT_EQ(pointers_in(ElfFile(packed)), 3);
}

TEST_F(ElfFileTest, NeedsNoSectionHeaders) {
    for (const char* style : {"gnu", "sysv"}) {
        ElfFile whole(build(fmt::format("-shared -fPIC -Wl,--build-id,--hash-style={}", style)));
        std::vector<uint8_t> bytes = testing::read_image(whole.path());
        std::fill_n(&bytes[offsetof(Elf64_Ehdr, e_shoff)], sizeof(Elf64_Off), 0);
        ElfFile bare("bare", bytes);
        EXPECT_TRUE(bare.sections().empty());
        EXPECT_EQ(bare.build_id(), whole.build_id());
        EXPECT_EQ(bare.dynamic_symbols().size(), whole.dynamic_symbols().size());
        EXPECT_EQ(bare.find_export("shown"), whole.find_export("shown"));
    }
}

TEST_F(ElfFileTest, IdentityFollowsTheFile) {
    FileIdentity first = ElfFile(build("")).identity();
    EXPECT_EQ(ElfFile(shop / "sample").identity(), first);
    shop.run("echo >>sample");
    EXPECT_NE(ElfFile(shop / "sample").identity(), first);
}

TEST_F(ElfFileTest, NamesWhatIsWrongWithAPath) {
    EXPECT_THAT(complaint(shop / "missing"), HasSubstr("No such file"));
    EXPECT_THAT(complaint(shop / "."), HasSubstr("not a regular file"));
    ASSERT_EQ(mkfifo((shop / "pipe").c_str(), 0600), 0);
    EXPECT_THAT(complaint(shop / "pipe"), HasSubstr("not a regular file"));
    EXPECT_THAT(complaint(shop.write("empty", "")), HasSubstr("not an ELF file"));
    EXPECT_THAT(complaint(shop.write("script", "#!/bin/sh\n")), HasSubstr("not an ELF file"));
    EXPECT_THAT(complaint(build("-c")), HasSubstr("an object file"));
}

TEST_F(ElfFileTest, NamesWhatIsWrongWithTheHeaders) {
    const std::vector<uint8_t> sound = testing::read_image(build(""));
    auto with = [&](size_t offset, uint8_t value) {
        std::vector<uint8_t> bytes = sound;
        bytes[offset] = value;
        return complaint("sample", bytes);
    };
    EXPECT_THAT(with(EI_CLASS, ELFCLASS32), HasSubstr("32-bit"));
    EXPECT_THAT(with(offsetof(Elf64_Ehdr, e_machine), EM_AARCH64), HasSubstr("another kind of processor"));
    EXPECT_THAT(with(offsetof(Elf64_Ehdr, e_phentsize), 1), HasSubstr("malformed"));
    for (ptrdiff_t size : {20, 100, 4500})
        EXPECT_THAT(complaint("sample", std::vector(sound.begin(), sound.begin() + size)),
                    HasSubstr("truncated"));
}

}  // namespace
}  // namespace luge::binary

// Names and source locations, from each kind of table and file that can hold them.
#include "binary/function_names.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "binary/workshop.h"

namespace luge::binary {
namespace {

constexpr std::string_view kLibrary = R"(// line 1
static __attribute__((noinline)) int hidden(int x) { return x * 3; }
int __internal_name(int x) { return hidden(x) + 1; }
int known(int) __attribute__((weak, alias("__internal_name")));
)";

class FunctionNamesTest : public ::testing::Test {
protected:
    void build(std::string_view compiler = "gcc -Wl,--build-id") {
        ElfFile file(shop.build(fmt::format("{} -g -O1 -shared -fPIC", compiler), "a.c", kLibrary));
        for (const Symbol& symbol : file.symbols())
            if (symbol.name == "hidden") hidden = symbol.address;
        build_id = file.build_id();
    }

    void split() { shop.run("objcopy --only-keep-debug sample kept && strip sample"); }

    void install_by_build_id() {
        shop.run(fmt::format("mkdir -p debug/.build-id/{0} && mv kept debug/.build-id/{0}/{1}.debug",
                             build_id.substr(0, 2), build_id.substr(2)));
    }

    // As `name file:line`.
    std::string described(const FunctionNames& names) const {
        SourceLocation source = names.source_at(hidden).value_or(SourceLocation{"?", 0});
        return fmt::format("{} {}:{}", names.symbol_at(hidden), source.file, source.line);
    }
    std::string described() const {
        ElfFile file(shop / "sample");
        return described(FunctionNames(file));
    }

    testing::Workshop shop;
    testing::ScopedVariable search{"LUGE_DEBUG_PATH", "/nonexistent:" + (shop / "debug").string()};
    const std::string in_full = "hidden " + (shop / "a.c").string() + ":2";
    uint64_t hidden = 0;
    std::string build_id;
};

TEST_F(FunctionNamesTest, ReadsTheFileItself) {
    build();
    EXPECT_EQ(described(), in_full);
}

TEST_F(FunctionNamesTest, ReadsClangsDwarf) {
    if (!shop.can_run("clang --version")) GTEST_SKIP() << "clang is not installed";
    build("clang");
    EXPECT_EQ(described(), in_full);
}

TEST_F(FunctionNamesTest, AStrippedFileKeepsItsExportsByTheirBestAlias) {
    build();
    split();
    EXPECT_EQ(described(), " ?:0");
    ElfFile file(shop / "sample");
    uint64_t address = file.find_export("__internal_name").value_or(0);
    EXPECT_EQ(FunctionNames(file).symbol_at(address), "known");
    EXPECT_EQ(FunctionNames(file).symbol_at(address + 1), "");
}

TEST_F(FunctionNamesTest, FindsADebugFileByBuildId) {
    build();
    split();
    install_by_build_id();
    EXPECT_EQ(described(), in_full);
}

TEST_F(FunctionNamesTest, FollowsADebugLinkOnlyIfItsChecksumAgrees) {
    build("gcc -Wl,--build-id=none");
    split();
    shop.run("objcopy --add-gnu-debuglink=kept sample && mkdir .debug && mv kept .debug");
    EXPECT_EQ(described(), in_full);
    shop.run("echo >>.debug/kept");
    EXPECT_EQ(described(), " ?:0");
}

TEST_F(FunctionNamesTest, ReadsMiniDebugInfo) {
    if (!shop.can_run("xz --version")) GTEST_SKIP() << "xz is not installed";
    build();
    split();
    shop.run("strip --strip-debug kept && xz kept && objcopy --add-section .gnu_debugdata=kept.xz sample");
    EXPECT_EQ(described(), "hidden ?:0");
}

TEST_F(FunctionNamesTest, NamesAModuleThatIsGone) {
    build();
    split();
    install_by_build_id();
    shop.run("rm sample");
    EXPECT_EQ(described(FunctionNames(shop / "sample", build_id)), in_full);
}

TEST_F(FunctionNamesTest, IgnoresAModuleThatWasRebuilt) {
    build();
    EXPECT_EQ(described(FunctionNames(shop / "sample", build_id)), in_full);
    std::string earlier = build_id;
    build("gcc -Wl,--build-id=0x12345678");
    EXPECT_EQ(described(FunctionNames(shop / "sample", earlier)), " ?:0");
}

TEST(Demangle, KnowsCppAndRust) {
    EXPECT_EQ(demangle("_ZN5shape4areaEid"), "shape::area(int, double)");
    EXPECT_EQ(demangle("_ZN4core3fmt5write17h0123456789abcdefE"), "core::fmt::write");
    EXPECT_EQ(demangle("_RNvCs1234_7mycrate5parse"), "mycrate::parse");
}

TEST(Demangle, LeavesOtherNamesAlone) {
    for (const char* name : {"main", "i", "_Z", "_Rubbish", ""}) EXPECT_EQ(demangle(name), name);
}

}  // namespace
}  // namespace luge::binary

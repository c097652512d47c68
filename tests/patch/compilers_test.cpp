// One sample, built in many ways. Every function must be traceable, and compute what it does unpatched.
#include <elf.h>
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "binary/workshop.h"
#include "patch/live_sample.h"
#include "patch/planner.h"
#include "patch/verifier/verifier.h"

namespace luge::patch {
namespace {

using ::testing::IsEmpty;

struct Build {
    const char* name;
    const char* command;
};

std::ostream& operator<<(std::ostream& out, const Build& build) { return out << build.command; }

size_t occurrences(const std::string& text, const std::string& part) {
    size_t count = 0;
    for (size_t at = 0; (at = text.find(part, at)) != std::string::npos; at++) count++;
    return count;
}

class Compilers : public ::testing::TestWithParam<Build> {
protected:
    void SetUp() override {
        if (!shop.can_run(fmt::format("echo | {} -shared -xc++ - -o empty", GetParam().command)))
            GTEST_SKIP() << "this machine cannot run " << GetParam().command;
    }

    std::filesystem::path build(std::string_view options) {
        shop.run(fmt::format("{} {}/samples/mixed.cpp {} -o sample", GetParam().command, LUGE_PATCH_TESTS,
                             options));
        return shop / "sample";
    }

    testing::Workshop shop;
};

TEST_P(Compilers, ALibraryRunsAsBefore) {
    testing::LiveSample sample(build("-shared -fPIC -Wl,-Bsymbolic"));
    ASSERT_THAT(verifier::verify(shop / "sample", sample.plan()), IsEmpty());
    for (const PlannedFunction& function : sample.plan().functions) {
        EXPECT_EQ(describe(function.skipped), "") << function.address;
        EXPECT_FALSE(function.essential) << function.address;
    }
    long expected = sample.call("run");

    sample.install();
    EXPECT_EQ(sample.call("run"), expected);
    std::string log = sample.take_log() + ",";
    sample.demote();
    EXPECT_EQ(sample.call("run"), expected);
    EXPECT_EQ(sample.take_log(), "");
    for (std::string name :
         {"tail_call", "by_table", "by_labels", "with_cold_part", "with_arrays", "thrower", "catcher"}) {
        EXPECT_EQ(occurrences(log, fmt::format("enter {},", name)), 14) << name;
        EXPECT_EQ(sample.count_of(name), 14) << name;
    }
    EXPECT_EQ(occurrences(log, "exit catcher,"), 14);
}

TEST_P(Compilers, AFixedProgramNeedsNeitherSymbolsNorSections) {
    shop.write("main.cpp", "extern \"C\" long run(); int main() { return run() == 0; }");
    binary::ElfFile named(build("main.cpp -fno-pie -no-pie"));
    shop.run("strip sample -o stripped");
    std::vector<uint8_t> bytes = testing::read_image(shop / "stripped");
    std::fill_n(&bytes[offsetof(Elf64_Ehdr, e_shoff)], sizeof(Elf64_Off), 0);

    binary::FunctionNames names(named);
    for (const Plan& plan :
         {make_plan(binary::ElfFile(shop / "stripped"), {}), make_plan(binary::ElfFile("bare", bytes), {})}) {
        EXPECT_THAT(verifier::verify(shop / "stripped", plan), IsEmpty());
        std::vector<std::string_view> traced;
        for (const PlannedFunction& function : plan.functions)
            if (function.skipped == SkipReason::kNone) traced.push_back(names.symbol_at(function.address));
        EXPECT_THAT(traced, ::testing::IsSupersetOf({"run", "tail_call", "by_table", "by_labels",
                                                     "with_cold_part", "with_arrays", "catcher"}));
        EXPECT_THAT(
            traced,
            ::testing::Each(::testing::Not(::testing::AnyOf("", "_start", ::testing::HasSubstr(".cold")))));
    }
}

const Build kBuilds[] = {
    {"GccO0", "g++ -O0"},
    {"GccO2", "g++ -O2"},
    {"GccOs", "g++ -Os"},
    {"GccLto", "g++ -O3 -flto"},
    {"GccBranchProtection", "g++ -O2 -fcf-protection -fno-plt"},
    {"GccPatchable", "g++ -O2 -fpatchable-function-entry=7,2"},
    {"GccProfiled", "g++ -O2 -pg"},
    {"GccFentry", "g++ -O2 -pg -mfentry"},
    {"GccInstrumented", "g++ -O2 -finstrument-functions"},
    {"ClangO0", "clang++ -O0"},
    {"ClangO2", "clang++ -O2"},
    {"ClangOsLld", "clang++ -Os -fuse-ld=lld"},
    {"ClangXRay", "clang++ -O2 -fxray-instrument -fxray-instruction-threshold=1"},
    {"ClangXRayUnaligned", "clang++ -Os -fxray-instrument -fxray-instruction-threshold=1"},
};

INSTANTIATE_TEST_SUITE_P(, Compilers, ::testing::ValuesIn(kBuilds),
                         [](const auto& build) { return build.param.name; });

}  // namespace
}  // namespace luge::patch

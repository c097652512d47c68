// The counting code and the exits' filters, in each of their shapes.
#include "patch/assembly_test.h"

namespace luge::patch {
namespace {

class Demotion : public testing::AssemblyTest {};

TEST_F(Demotion, CountsWithoutProbes) {
    load("fn f; mov $1, %eax; test %rdi, %rdi; jz 1f; mov $2, %eax; ret; 1: mov $3, %eax; ret; end f");
    sample->demote();
    EXPECT_EQ(call("f", 1), "2: ");
    EXPECT_EQ(call("f", 0), "3: ");
    EXPECT_EQ(sample->count_of("f"), 2);
}

TEST_F(Demotion, AThreadWithoutCountersLeavesEachCallToTheRuntime) {
    load("fn f; lea 1(%rdi), %rax; nop; ret; end f");
    sample->demote();
    sample->drop_counters();
    EXPECT_EQ(call("f", 1), "2: choose f, exit f");
    EXPECT_EQ(sample->count_of("f"), 0);
}

TEST_F(Demotion, AChosenCallIsTimedAtAnyExitAndNotCounted) {
    load(R"(
        fn f
            mov $1, %eax; cmp $1, %rdi; jb 1f; {disp32} je .Lg; cmp $3, %rdi; jb 2f
            lea .Lh(%rip), %rcx; jmp *%rcx
            1: mov $2, %eax; ret
            2: mov $3, %eax; ret
        end f
        fn other; .Lg: mov $7, %eax; ret; end other
        fn last; .Lh: mov $8, %eax; ret; end last)")
        .demote();
    const std::vector<std::pair<std::string, std::string>> exits = {
        {"2: ", "exit f"}, {"7: ", "tail other"}, {"3: ", "exit f"}, {"8: ", "jump last"}};
    for (size_t way = 0; way < exits.size(); way++) {
        sample->set_countdown("f", 1);
        EXPECT_EQ(call("f", static_cast<long>(way)), exits[way].first);
        EXPECT_EQ(call("f", static_cast<long>(way)), exits[way].first + "choose f, " + exits[way].second);
    }
    EXPECT_EQ(sample->count_of("f"), exits.size());
}

TEST_F(Demotion, CountedCallsInsideAChosenOneLeaveNoRecord) {
    load(R"(
        fn inner; test %rdi, %rdi; jz 1f; dec %rdi; call inner; add $1, %rax; ret; 1: mov $0, %eax; ret; end inner
        fn outer; mov $3, %edi; call inner; add $10, %rax; ret; end outer)")
        .demote();
    sample->set_countdown("outer", 0);
    EXPECT_EQ(call("outer"), "13: choose outer, exit outer");
    EXPECT_EQ(sample->count_of("inner"), 4);
}

TEST_F(Demotion, WorksAtEveryPlaceInACacheLine) {
    std::string source;
    for (int offset = 48; offset < 64; offset++)
        source += fmt::format(
            ".balign 64; .skip {0}, 0xf4; fn f{0}; mov ${0}, %eax; jmp 1f; 1: add $0, %rax; ret; end f{0}\n",
            offset);
    load(source).demote();
    for (int offset = 48; offset < 64; offset++) {
        EXPECT_EQ(call(fmt::format("f{}", offset)), fmt::format("{}: ", offset));
        EXPECT_EQ(sample->count_of(fmt::format("f{}", offset)), 1);
    }
}

// The caller sets the flags from its argument and keeps values in %rax and %rcx across the call.
TEST_F(Demotion, KeepsTheFlagsAndRegistersThatACalleeLeavesAlone) {
    load(R"(
        fn idle; nopl 1(%rax,%rax); ret; end idle
        fn caller
            mov $0x10000, %eax; mov $0x20000, %ecx; push %rdi; popfq
            call idle
            pushfq; pop %rdx; and $0x8d5, %edx; or %rcx, %rax; or %rdx, %rax; ret
        end caller)")
        .demote();
    for (long flags : {0x000, 0x8d5, 0x801, 0x0c0, 0x014})
        EXPECT_EQ(sample->call("caller", flags), 0x30000 | flags);
    EXPECT_EQ(sample->count_of("idle"), 5);
    sample->set_countdown("idle", 0);
    for (long flags : {0x000, 0x8d5, 0x801, 0x0c0, 0x014})
        EXPECT_EQ(sample->call("caller", flags), 0x30000 | flags);
    EXPECT_EQ(sample->count_of("idle"), 5);
}

// Each callee has a result in the flags, and its caller returns carry, zero, sign and overflow.
TEST_F(Demotion, KeepsAResultInTheFlagsAtAnyExit) {
    std::string source = R"(
        fn released; sub $8, %rsp; stc; mov $1, %eax; add $8, %rsp; mov $2, %eax; ret; end released
        fn set_later; sub $8, %rsp; mov $1, %eax; add $8, %rsp; stc; mov $2, %eax; ret; end set_later
        fn joined; stc; mov $1, %eax; jc 1f; add $8, %rsp; 1: mov $2, %eax; ret; end joined
        fn passed_on; mov $1, %eax; cmp $2, %eax; {disp32} jmp .Lidle; end passed_on
        fn idle; .Lidle: mov $2, %eax; ret; end idle
    )";
    const std::vector<std::pair<std::string, long>> results = {
        {"released", 0}, {"set_later", 0x01}, {"joined", 0x01}, {"passed_on", 0x81}};
    for (const auto& [name, flags] : results)
        source += fmt::format(
            "fn of_{0}; test %rsp, %rsp; call *{0}@GOTPCREL(%rip); pushfq; pop %rax; and $0x8c1, %eax; ret; "
            "end of_{0}\n",
            name);
    load(source).demote();
    for (const auto& [name, flags] : results) {
        EXPECT_EQ(sample->call("of_" + name, 0), flags) << name;
        sample->set_countdown(name, 0);
        EXPECT_EQ(sample->call("of_" + name, 0), flags) << name;
        EXPECT_THAT(sample->take_log(), ::testing::HasSubstr("choose " + name + ", "));
    }
}

TEST_F(Demotion, KeepsTheRedZoneOfCodeThatMayBeAFragment) {
    load(R"(
        fn f; mov %rdi, -8(%rsp); mov %rdi, -16(%rsp); {disp32} jmp 1f; end f
        1: .cfi_startproc; xchg -8(%rsp), %rax; lea (%rax), %rdi; movq -16(%rsp), %xmm0; movq %xmm0, %rdi; lea (%rax,%rdi), %rax; ret
        .cfi_endproc)")
        .demote();
    EXPECT_THAT(sample->plan().functions, ::testing::SizeIs(2));
    EXPECT_EQ(call("f", 21), "42: ");
}

}  // namespace
}  // namespace luge::patch

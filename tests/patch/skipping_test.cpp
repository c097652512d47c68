// Code that cannot be patched safely is left alone, with the reason.
#include "patch/assembly_test.h"
#include "patch/planner.h"

namespace luge::patch {
namespace {

class Skipping : public testing::AssemblyTest {
protected:
    SkipReason reason_for(std::string_view body) {
        const PlannedFunction& f =
            load(fmt::format("fn f; {}; end f; fn next; mov $1, %eax; ret; end next", body)).function("f");
        EXPECT_EQ(f.install.count, 0);
        EXPECT_EQ(call("next"), "1: enter next, exit next");
        return f.skipped;
    }
};

TEST_F(Skipping, DataInCode) {
    EXPECT_EQ(reason_for("lea 1f(%rip), %rax; movzbl (%rax,%rdi), %eax; ret; 1: .skip 8, 0xc3"),
              SkipReason::kDataInCode);
    EXPECT_EQ(reason_for("mov 1f(%rip), %eax; ret; 1: .skip 8, 0x90"), SkipReason::kDataInCode);
    EXPECT_EQ(reason_for("mov $1, %eax; ret; .byte 0x06"), SkipReason::kUndecodable);
}

TEST_F(Skipping, ARestartableSequence) {
    EXPECT_EQ(
        reason_for("mov $1, %eax; 1: mov %eax, (%rdi); 2: ret; .pushsection .data; .quad 1b; .popsection"),
        SkipReason::kDataInCode);
}

TEST_F(Skipping, ARestartableSequenceInAProgramWithoutRelocations) {
    binary::ElfFile file(shop.build("gcc -O2 -fno-pie -no-pie -rdynamic", "a.c", R"c(
        int main(void) {
            asm volatile("xor %eax, %eax; 1: inc %eax; .pushsection __rseq_cs, \"aw\"; .quad 0, 1b; .popsection");
        })c"));
    Plan plan = make_plan(file, {});
    auto main =
        std::ranges::find(plan.functions, file.find_export("main").value_or(0), &PlannedFunction::address);
    ASSERT_NE(main, plan.functions.end());
    EXPECT_EQ(main->skipped, SkipReason::kDataInCode);
}

TEST_F(Skipping, UnknownTargets) {
    EXPECT_EQ(reason_for("lea 1f(%rip), %rax; add %rdi, %rax; jmp *%rax; 1: inc %eax; inc %eax; ret"),
              SkipReason::kComputedJump);
    EXPECT_EQ(reason_for("mov $1, %eax; jmp *%rdi; mov $2, %eax; ret"), SkipReason::kUnreachedCode);
    EXPECT_EQ(reason_for("mov $1, %eax; jz 1f; lock; 1: incl (%rdi); ret"), SkipReason::kOverlapping);
}

TEST_F(Skipping, ARetpoline) {
    EXPECT_EQ(reason_for("call 2f; 1: pause; lfence; jmp 1b; 2: mov %rax, (%rsp); ret"),
              SkipReason::kInnerCall);
}

TEST_F(Skipping, WhatIsNoWholeFunction) {
    EXPECT_EQ(reason_for("mov $1, %edi; inc %edi"), SkipReason::kFallsThrough);
    EXPECT_EQ(reason_for(".cfi_undefined %rip; mov $1, %edi; hlt"), SkipReason::kNotCalled);
    EXPECT_EQ(reason_for(".cfi_signal_frame; mov $15, %eax; syscall"), SkipReason::kNotCalled);
}

TEST_F(Skipping, NoRoom) {
    EXPECT_EQ(reason_for("ret"), SkipReason::kNoRoomAtEntry);
    EXPECT_EQ(reason_for("mov $39, %eax; syscall; ret"), SkipReason::kNoRoomAtExit);
}

TEST_F(Skipping, DataThatLooksLikePaddingIsNotBorrowed) {
    load(R"(
        fn tiny; mov %edi, %eax; ret; end tiny
        1: .skip 16, 0x90
        fn reader; lea 1b(%rip), %rax; mov (%rax), %eax; ret; end reader)");
    EXPECT_EQ(sample->function("tiny").lender, sample->function("reader").address);
    EXPECT_EQ(sample->call("reader"), 0x90909090);
}

TEST_F(Skipping, AJumpFromAnotherFunctionStillArrives) {
    load(R"(
        fn shared; xor %edi, %edi; 1: lea 7(%rdi), %eax; add $0, %rax; ret; end shared
        fn other; mov $1, %edi; {disp32} jmp 1b; end other; .skip 5, 0x90)");
    EXPECT_EQ(sample->call("shared"), 7);
    EXPECT_EQ(sample->call("other"), 8);
}

TEST_F(Skipping, WholeModules) {
    auto reason = [](const std::filesystem::path& path) {
        return make_plan(binary::ElfFile(path), {}).module_skipped;
    };
    EXPECT_THAT(reason(assemble("fn f; movabs $f, %rax; ret; end f")),
                ::testing::HasSubstr("text relocations"));
    EXPECT_THAT(reason(assemble(".section .go.buildinfo, \"a\"; .byte 1")), ::testing::HasSubstr("Go"));
    EXPECT_THAT(reason(shop.build("gcc -shared -Wl,-soname,libjvm.so", "a.c", "")),
                ::testing::HasSubstr("Java"));
}

}  // namespace
}  // namespace luge::patch

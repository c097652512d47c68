// Loads of the stack pointer: those that leave the frame get probes, and the others do not.
#include <dlfcn.h>

#include "patch/assembly_test.h"
#include "patch/planner.h"

namespace luge::patch {
namespace {

class StackSwitch : public testing::AssemblyTest {};

TEST_F(StackSwitch, ALongJumpLeavesForGood) {
    load(R"(
        fn jump; mov (%rdi), %rsp; mov $5, %eax; ret; end jump
        fn f
            lea -8(%rsp), %rax; mov %rax, saved(%rip); lea saved(%rip), %rdi
            call jump
            nopl 1(%rax,%rax); ret
        end f
        .data; saved: .quad 0)");
    EXPECT_TRUE(sample->function("jump").essential);
    EXPECT_EQ(call("f"), "5: enter f, enter jump, leave, land, exit f");
}

TEST_F(StackSwitch, AFiberSwitchKeepsItsExit) {
    load(R"(
        fn swap; push %rbx; mov %rsp, (%rdi); mov (%rsi), %rsp; pop %rbx; nopl 1(%rax); ret; end swap
        fn f; lea saved(%rip), %rdi; mov %rdi, %rsi; call swap; mov $1, %eax; ret; end f
        .data; saved: .quad 0)");
    EXPECT_EQ(call("f"), "1: enter f, enter swap, suspend, land, exit swap, exit f");
}

TEST_F(StackSwitch, IsFoundWithoutAnUnwindEntryOrASymbol) {
    load(R"(
        fn f; lea saved(%rip), %rdi; call 1f; mov $1, %eax; ret; end f
        1: mov %rsp, %rax; mov %rax, (%rdi); mov (%rdi), %rsp; nopl 1(%rax); ret
        .data; saved: .quad 0)");
    EXPECT_EQ(call("f"), "1: enter f, suspend, land, exit f");
}

TEST_F(StackSwitch, ACallOnABorrowedStackComesBack) {
    load(R"(
        fn g; mov $1, %eax; ret; end g
        fn f
            push %rbp; .cfi_def_cfa_offset 16; mov %rsp, %rbp; .cfi_def_cfa_register %rbp
            lea top(%rip), %rax; mov %rax, %rsp; call g
            mov %rbp, %rsp; pop %rbp; .cfi_def_cfa %rsp, 8; ret
        end f
        .bss; .skip 4096; top:)");
    EXPECT_EQ(call("f"), "1: enter f, suspend, land, enter g, exit g, leave, land, exit f");
}

TEST_F(StackSwitch, RestoringOnesOwnFrameIsNone) {
    load(R"(
        fn in_register; push %rbx; mov %rsp, %rbx; sub %rdi, %rsp; mov %rbx, %rsp; pop %rbx; mov $1, %eax; ret; end in_register
        fn in_slot; mov %rsp, %rax; and $-64, %rsp; push %rax; mov (%rsp), %rsi; mov %rsi, %rsp; mov $1, %eax; ret; end in_slot
        fn realigned; lea 8(%rsp), %r10; and $-32, %rsp; mov $1, %eax; lea -8(%r10), %rsp; ret; end realigned)");
    for (const char* name : {"in_register", "in_slot", "realigned"})
        EXPECT_EQ(call(name), fmt::format("1: enter {0}, exit {0}", name));
}

TEST_F(StackSwitch, AHandWrittenEpilogueMayGoOnAfterItsLoad) {
    load(R"(
        .macro realigned name, rest:vararg
        fn \name
            mov %rsp, %r11; and $-64, %rsp; sub $64, %rsp; lea -8(%r11), %rcx; mov %rcx, 8(%rsp)
            mov %rsp, %rdx; mov 8(%rdx), %rsi; mov $1, %eax; lea 8(%rsi), %rsp; \rest; ret
        end \name
        .endm
        realigned sets_result, movl $1, %eax
        realigned clears_vectors, pxor %xmm0, %xmm0)");
    for (const char* name : {"sets_result", "clears_vectors"})
        EXPECT_EQ(call(name), fmt::format("1: enter {0}, exit {0}", name));
}

TEST_F(StackSwitch, AnUnwinderInAStrippedProgramIsFound) {
    binary::ElfFile file(shop.build("g++ -O2 -s -static-libgcc", "a.cpp", R"(
        struct Guard { ~Guard() { asm volatile(""); } };
        int main(int count, char**) { Guard guard; if (count > 1) throw 1; })"));
    Plan plan = make_plan(file, {.trace_functions = false});
    EXPECT_THAT(plan.functions, ::testing::SizeIs(::testing::Ge(3)));  // raise, resume and forced unwinding
    EXPECT_THAT(verifier::verify(file.path(), plan), ::testing::IsEmpty());
}

TEST(CLibrary, TakesItsHooksAndShowsItsSwitches) {
    Dl_info library{};
    ASSERT_NE(dladdr(dlsym(RTLD_NEXT, "gnu_get_libc_version"), &library), 0);
    binary::ElfFile file(library.dli_fname);
    PlanOptions options{.trace_functions = false};
    for (const char* name : {"execve", "execveat", "fexecve", "_Fork", "vfork", "prctl", "wait4", "waitid"})
        options.hooks.push_back({name, static_cast<uint32_t>(options.hooks.size()), true, true});
    for (const char* name :
         {"exit", "_exit", "quick_exit", "abort", "makecontext", "pthread_setname_np", "__libc_start_main"})
        options.hooks.push_back({name, static_cast<uint32_t>(options.hooks.size()), true, false});

    Plan plan = make_plan(file, options);
    EXPECT_EQ(plan.placed_hooks.size(), options.hooks.size());
    for (const char* name : {"swapcontext", "setcontext"})
        EXPECT_EQ(
            std::ranges::count(plan.functions, file.find_export(name).value_or(0), &PlannedFunction::address),
            1)
            << name;
    EXPECT_THAT(verifier::verify(file.path(), plan), ::testing::IsEmpty());
}

}  // namespace
}  // namespace luge::patch

// Each kind of entry and exit, and each way to make room, on code that then runs.
#include "patch/assembly_test.h"

namespace luge::patch {
namespace {

using ::testing::IsEmpty;
using ::testing::SizeIs;

class Probes : public testing::AssemblyTest {};
class Room : public testing::AssemblyTest {};

TEST_F(Probes, DisplacedCodeFindsItsData) {
    load(R"(
        fn f; addl $2, value(%rip); mov value(%rip), %eax; rep ret; end f
        .data; value: .long 40)");
    EXPECT_EQ(call("f"), "42: enter f, exit f");
}

TEST_F(Probes, TheBranchMarkerStaysInPlace) {
    load("fn f; endbr64; mov $7, %eax; ret; end f");
    EXPECT_EQ(sample->function("f").install.of(sample->plan().changes)[0].address,
              sample->function("f").address + 4);
    EXPECT_EQ(call("f"), "7: enter f, exit f");
}

TEST_F(Probes, ATypeSignatureStaysInPlace) {
    load("fn f; .byte 0xeb, 6, 'v', '2'; .long 0x0f0f0f0f; mov $7, %eax; ret; end f");
    EXPECT_EQ(sample->function("f").install.of(sample->plan().changes)[0].address,
              sample->function("f").address + 8);
    EXPECT_EQ(call("f"), "7: enter f, exit f");
}

TEST_F(Probes, AnEntryOfThreeBytesMayEndInACall) {
    load(R"(
        fn who; mov (%rsp), %rax; nop; ret; end who
        fn f; push %rax; call *%rdi; pop %rcx; nopl 1(%rax,%rax); nopl 1(%rax,%rax); ret; end f)");
    EXPECT_EQ(sample->call("f", static_cast<long>(sample->address_of("who"))), sample->address_of("f") + 3);
    sample->demote();
    EXPECT_EQ(sample->call("f", static_cast<long>(sample->address_of("who"))), sample->address_of("f") + 3);
    EXPECT_EQ(sample->count_of("f"), 1);
}

TEST_F(Probes, ACallAtTheEntryKeepsItsReturnAddress) {
    load(R"(
        fn who; mov (%rsp), %rax; nop; ret; end who
        fn direct; push %rax; call who; pop %rcx; nopl 1(%rax,%rax); ret; end direct
        fn through_stack; push %rdi; nop; call *(%rsp); pop %rcx; nopl 1(%rax,%rax); ret; end through_stack
        fn in_register; push %rax; push %rax; push %rax; call *%rdi; add $24, %rsp; ret; end in_register)");
    auto who = static_cast<long>(sample->address_of("who"));
    for (bool demoted : {false, true}) {
        if (demoted) sample->demote();
        EXPECT_EQ(sample->call("direct"), sample->address_of("direct") + 6);
        EXPECT_EQ(sample->call("through_stack", who), sample->address_of("through_stack") + 5);
        EXPECT_EQ(sample->call("in_register", who), sample->address_of("in_register") + 5);
    }
    EXPECT_EQ(sample->count_of("through_stack"), 1);
}

TEST_F(Probes, TailCallsNameTheirCallee) {
    load(R"(
        fn g; mov $1, %eax; ret; end g
        fn direct; xor %eax, %eax; inc %rdi; {disp32} jmp g; end direct
        fn sometimes; mov $2, %eax; test %edi, %edi; jnz g; nopl 1(%rax,%rax); ret; end sometimes
        fn by_register; lea g(%rip), %rax; jmp *%rax; end by_register
        fn by_red_zone; lea g(%rip), %rax; mov %rax, -8(%rsp); jmp *-8(%rsp); end by_red_zone
        .globl imported; .type imported, @function
        imported: .cfi_startproc; mov $3, %eax; ret; end imported
        fn by_plt; jmp imported@PLT; end by_plt)");
    EXPECT_EQ(call("direct"), "1: enter direct, tail g, enter g, exit g");
    EXPECT_EQ(call("sometimes", 1), "1: enter sometimes, tail g, enter g, exit g");
    EXPECT_EQ(call("sometimes", 0), "2: enter sometimes, exit sometimes");
    EXPECT_EQ(call("by_register"), "1: enter by_register, jump g, enter g, exit g");
    EXPECT_EQ(call("by_red_zone"), "1: enter by_red_zone, jump g, enter g, exit g");
    EXPECT_EQ(call("by_plt"), "3: enter by_plt, jump imported, enter imported, exit imported");
}

TEST_F(Probes, ALoopToTheFirstByteIsNoCall) {
    load(
        "fn f; endbr64; nopl 1(%rax,%rax); inc %rdi; lea (%rdi), %rax; cmp $9, %rdi; jb f; nopl "
        "1(%rax,%rax); ret; end f");
    EXPECT_EQ(call("f"), "9: enter f, exit f");
    sample->demote();
    EXPECT_EQ(call("f"), "9: ");
    EXPECT_EQ(sample->count_of("f"), 1);
}

TEST_F(Probes, AColdPartHoldsAnExitOfItsParent) {
    load(R"(
        fn f; mov $1, %eax; test %edi, %edi; jnz 1f; nopl 1(%rax,%rax); ret; end f
        .section .text.unlikely, "ax"
        1: .cfi_startproc; mov $2, %eax; ret; .cfi_endproc)");
    EXPECT_THAT(sample->plan().functions, SizeIs(1));
    EXPECT_EQ(call("f", 1), "2: enter f, exit f");
}

TEST_F(Probes, ACaseOfAJumpTableIsNotOverwritten) {
    load(R"(
        fn f
            lea table(%rip), %rdx; movslq (%rdx,%rdi,4), %rcx; add %rdx, %rcx; xor %eax, %eax; jmp *%rcx
        1:  inc %eax
        2:  inc %eax
        3:  inc %eax; ret
        end f
        .skip 5, 0x90
        .section .rodata; table: .long 1b - table, 2b - table, 3b - table)");
    EXPECT_EQ(call("f", 0), "3: enter f, exit f");
    EXPECT_EQ(call("f", 2), "1: enter f, exit f");
}

TEST_F(Probes, ASystemCallStaysInPlace) {
    load("fn f; mov $39, %eax; syscall; mov %rcx, %rax; ret; end f; .skip 4, 0xcc");
    EXPECT_EQ(sample->call("f"), sample->address_of("f") + 7);
}

TEST_F(Probes, HooksRunInFunctionsThatAreNotTraced) {
    constexpr std::string_view kSource = R"(
        fn both; mov $1, %eax; ret; end both
        fn lone; ret; end lone; .skip 4, 0x90
        fn other; mov $1, %eax; ret; end other)";
    std::vector<Hook> hooks = {{"both", 3, true, true}, {"lone", 4, true, false}, {"absent", 5, true, false}};
    load(kSource, {.trace_functions = false, .hooks = hooks});
    EXPECT_THAT(sample->plan().placed_hooks, ::testing::ElementsAre(3, 4));
    EXPECT_THAT(sample->plan().functions, SizeIs(2));
    EXPECT_EQ(call("both"), "1: hook 6, hook 7");

    load(kSource, {.hooks = hooks});
    EXPECT_EQ(call("both"), "1: hook 6, enter both, hook 7, exit both");
    sample->demote();
    sample->silence();
    EXPECT_EQ(call("both"), "1: hook 6, hook 7");
}

TEST_F(Room, InTrailingPadding) {
    load("fn f; mov %edi, %eax; ret; end f; .skip 2, 0x90; fn next; mov $1, %eax; ret; end next");
    EXPECT_THAT(sample->plan().islands, IsEmpty());
    EXPECT_EQ(call("f", 5), "5: enter f, exit f");
}

TEST_F(Room, OnAnIslandThatIsGivenOutOnce) {
    load(R"(
        fn first; mov %edi, %eax; ret; end first
        fn second; mov %edi, %eax; ret; end second
        fn host; mov $1, %eax; ret; end host; .skip 9, 0xcc
        fn last; mov $1, %eax; ret; end last)");
    EXPECT_THAT(sample->plan().islands, SizeIs(1));
    EXPECT_EQ(call("first", 5), "5: enter first, exit first");
    EXPECT_EQ(call("second", 5), "5: ");
    EXPECT_EQ(sample->function("second").skipped, SkipReason::kNoRoomAtEntry);
}

TEST_F(Room, ByDisplacingALongerRun) {
    load(R"(
        fn g; mov %rdi, %rax; nop; ret; end g
        fn f; push %rbx; nopl 1(%rax); nop; movabs $0x1122334455, %rdi; call g; pop %rbx; ret; end f)");
    EXPECT_THAT(sample->plan().islands, SizeIs(1));
    EXPECT_EQ(call("f"), "73588229205: enter f, enter g, exit g, exit f");
}

TEST_F(Room, ByMovingTheBranchesToALoneReturn) {
    load(R"(
        fn falls; mov $1, %eax; test %rdi, %rdi; jz 1f; mov $2, %eax; 1: ret; end falls
        fn apart; mov $1, %eax; test %rdi, %rdi; jz 1f; ud2; 1: ret; end apart)");
    EXPECT_EQ(call("falls", 0), "1: enter falls, exit falls");
    EXPECT_EQ(call("falls", 1), "2: enter falls, exit falls");
    EXPECT_EQ(call("apart", 0), "1: enter apart, exit apart");
    sample->demote();
    EXPECT_EQ(call("falls", 0), "1: ");
    EXPECT_EQ(call("apart", 0), "1: ");
}

TEST_F(Room, ByDisplacingACall) {
    load(R"(
        fn g; mov (%rsp), %rax; nop; ret; end g
        fn f; mov $1, %edi; call g; mov $2, %edi; call g; nop; ret; end f)");
    EXPECT_THAT(sample->plan().islands, SizeIs(1));
    EXPECT_EQ(sample->call("f"), sample->address_of("f") + 20);
    EXPECT_EQ(sample->take_log(), "enter f, enter g, exit g, enter g, exit g, exit f");
}

TEST_F(Room, BetweenSections) {
    load(R"(
        fn f; mov %edi, %eax; ret; end f
        .section .later, "ax"; .balign 16; fn g; mov $1, %eax; ret; end g)");
    EXPECT_EQ(call("f", 5), "5: enter f, exit f");
}

TEST_F(Room, ByGuardingTheJumpToALoneReturn) {
    load(R"(
        fn f
            lea table(%rip), %rdx; movslq (%rdx,%rdi,4), %rcx; add %rdx, %rcx; mov $7, %eax; stc; jmp *%rcx
        1:  mov $1, %eax
        2:  ret
        3:  adc $0, %rax; ret
        end f
        .section .rodata; table: .long 1b - table, 2b - table, 3b - table)");
    EXPECT_EQ(call("f", 0), "1: enter f, exit f");
    EXPECT_EQ(call("f", 1), "7: enter f, exit f");
    EXPECT_EQ(call("f", 2), "8: enter f, exit f");
    sample->demote();
    EXPECT_EQ(call("f", 0), "1: ");
    EXPECT_EQ(call("f", 1), "7: ");
}

}  // namespace
}  // namespace luge::patch

// Which of a program's own system calls get a hook, and that every way to them passes it.
#include "channel/own_call.h"
#include "patch/assembly_test.h"
#include "patch/planner.h"

namespace luge::patch {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

class OwnCalls : public testing::AssemblyTest {
protected:
    Plan plan_for(std::string_view body, const PlanOptions& options = {}) {
        const std::string source =
            fmt::format("fn f; {}; ret; end f; .skip 16, 0xcc; fn g; ret; end g", body);
        Plan plan = make_plan(binary::ElfFile(assemble(source)), options);
        EXPECT_THAT(faults_in(plan, options), IsEmpty()) << body;
        return plan;
    }

    std::vector<std::string> faults_in(const Plan& plan, const PlanOptions& options = {}) const {
        return verifier::verify(shop / "sample", plan, options);
    }

    bool is_hooked(std::string_view body) {
        const Plan plan = plan_for(body);
        return plan.functions.at(0).essential && plan.unhooked_calls.empty();
    }
};

TEST_F(OwnCalls, NumbersOfNoInterestAreLeftAlone) {
    EXPECT_FALSE(is_hooked("mov $202, %eax; syscall"));
    EXPECT_FALSE(is_hooked("mov $1, %edi; xor %eax, %eax; syscall"));
    EXPECT_FALSE(is_hooked("mov $202, %ebx; 1: call g; mov %rbx, %rax; syscall; test %eax, %eax; jnz 1b"));
}

TEST_F(OwnCalls, AnyNumberThatMayBeOfInterestIsHooked) {
    EXPECT_TRUE(is_hooked("mov $317, %eax; syscall"));
    EXPECT_TRUE(is_hooked("mov $1, %esi; mov %rdi, %rax; syscall"));
    EXPECT_TRUE(is_hooked("mov $39, %eax; syscall; mov $1, %edi; syscall"));
    EXPECT_TRUE(is_hooked("mov $39, %r9d; call g; mov $1, %edi; mov %r9d, %eax; syscall"));
    EXPECT_TRUE(is_hooked("mov $59, %eax; test %edi, %edi; jz 1f; mov $39, %eax; 1: syscall"));
    EXPECT_TRUE(is_hooked("mov $1, %esi; wrfsbase %r12"));
}

TEST_F(OwnCalls, LegacyCallsHaveNumbersOfTheirOwn) {
    EXPECT_TRUE(is_hooked("mov $354, %eax; int $0x80"));
    EXPECT_TRUE(is_hooked("mov $1, %esi; mov %rdi, %rax; int $0x80"));
    EXPECT_TRUE(is_hooked("mov $20, %eax; int $0x80; mov $1, %edi; syscall"));
    EXPECT_FALSE(is_hooked("mov $317, %eax; int $0x80"));
    EXPECT_FALSE(is_hooked("mov $354, %eax; int $0x81"));
}

TEST_F(OwnCalls, BranchesPassTheHookToo) {
    load(
        R"(fn f; mov %rdi, %rax; cmp $39, %edi; je 1f; mov $110, %eax; 1: syscall; mov $7, %eax; ret; end f)");
    const std::string expected =
        fmt::format("7: enter f, hook {}, exit f", channel::hook_payload(channel::kOwnCallHook, false));
    EXPECT_EQ(call("f", 39), expected);
    EXPECT_EQ(call("f", 0), expected);
}

TEST_F(OwnCalls, OneWithoutRoomIsListedAndItsFunctionIsStillTraced) {
    const Plan plan = plan_for("mov $1, %edi; call g; syscall");
    EXPECT_EQ(plan.functions.at(0).skipped, SkipReason::kNone);
    EXPECT_THAT(plan.unhooked_calls, ElementsAre(plan.functions.at(0).address + 10));
}

TEST_F(OwnCalls, TheVerifierRejectsAnyWrongByteOfTheirStubs) {
    const PlanOptions options{.trace_functions = false, .only_hooks = true};
    Plan plan =
        plan_for("mov $317, %eax; syscall; mov $1, %esi; wrfsbase %r12; mov $354, %eax; int $0x80", options);
    size_t tried = 0;
    for (size_t offset = channel::kRoutineTableSize; plan.stubs.at(offset) != 0xcc || tried < 100; offset++) {
        plan.stubs[offset] += 0x41;
        EXPECT_FALSE(faults_in(plan, options).empty()) << "at " << offset;
        plan.stubs[offset] -= 0x41;
        tried++;
    }
}

constexpr std::string_view kUsesCoz = R"(.pushsection .rodata; .string "_coz_get_counter"; .popsection; )";

TEST_F(OwnCalls, IncrementsAreHookedOnlyBesideCozsMacros) {
    for (const char* increment : {"lock addq $1, (%rdi)", "lock incq (%r13)", "lock xadd %rax, (%r12)"}) {
        const std::string body = fmt::format("test %rdi, %rdi; jz 1f; {}; 1: mov $1, %eax", increment);
        EXPECT_FALSE(is_hooked(body));
        const Plan plan = plan_for(std::string(kUsesCoz) + body, {.is_removable = true, .is_running = true});
        EXPECT_TRUE(plan.functions.at(0).essential && plan.unhooked_calls.empty()) << increment;
        EXPECT_NE(plan.functions.at(0).demote.count, 0U);
    }
    for (const char* other :
         {"lock addl $1, (%rdi)", "lock addq $2, (%rdi)", "lock incq 8(%rdi)", "incq (%rdi)"})
        EXPECT_FALSE(is_hooked(std::string(kUsesCoz) + other)) << other;
}

}  // namespace
}  // namespace luge::patch

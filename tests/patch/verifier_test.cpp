// The verifier must reject a plan with any one thing wrong.
#include <cstring>

#include "channel/debugger_file.h"
#include "channel/probe.h"
#include "patch/assembly_test.h"
#include "patch/planner.h"
#include "patch/verifier/original_code.h"

namespace luge::patch {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::StartsWith;

constexpr std::string_view kSample = R"(
    fn leaf; mov value(%rip), %eax; test %eax, %eax; jz 1f; inc %eax; add $1, %eax; ret; 1: mov $3, %eax; ret; end leaf
    fn caller; push %rax; call leaf; pop %rcx; add $1, %rax; {disp32} jmp leaf; end caller
    fn tiny; mov %edi, %eax; ret; end tiny
    fn last; mov $1, %eax; ret; end last; .skip 9, 0xcc
    .data; value: .long 1)";

class Verifier : public testing::AssemblyTest {
protected:
    void SetUp() override {
        plan = make_plan(binary::ElfFile(assemble(kSample)), options);
        ASSERT_THAT(faults(), ::testing::IsEmpty());
    }

    std::vector<std::string> faults() const { return verifier::verify(shop / "sample", plan, options); }
    PlannedFunction& leaf() { return plan.functions.at(0); }

    // Whether the verifier objects to a change of the plan, which is then undone.
    template <typename T>
    bool rejects(T& field, int difference) {
        T sound = field;
        field = static_cast<T>(field + difference);
        bool rejected = !faults().empty();
        field = sound;
        return rejected;
    }

    PlanOptions options;
    Plan plan;
};

class AttachedVerifier : public Verifier {
protected:
    AttachedVerifier() { options = {.is_removable = true, .is_running = true}; }
};

TEST_F(Verifier, RejectsAnyWrongByteOfAStub) {
    std::vector<bool> is_free(plan.stubs.size());  // the runtime fills these in
    for (channel::DemotionField field : plan.demotion_fields)
        std::fill_n(is_free.begin() + field.stub_offset, 4, true);
    channel::DebuggerFile debugger_file{};
    std::memcpy(&debugger_file, &plan.stubs[channel::kDebuggerFileOffset], sizeof debugger_file);
    size_t tried = 0;
    for (size_t offset = channel::kRoutineTableSize; offset < debugger_file.code_size; offset++) {
        if (is_free[offset] || plan.stubs[offset] == 0xcc) continue;
        tried++;
        EXPECT_TRUE(rejects(plan.stubs[offset], 0x41)) << "at " << offset;
    }
    EXPECT_GT(tried, 300);
}

TEST_F(Verifier, RejectsAnyWrongByteOfAChange) {
    for (channel::CodeChange& change : plan.changes) {
        for (size_t index = 0; index < change.size; index++) {
            EXPECT_TRUE(rejects(change.before[index], 1)) << change.address << " + " << index;
            // With the next prefix, a no-op is one still.
            EXPECT_TRUE(rejects(change.after[index], change.after[index] == 0x66 ? 2 : 1))
                << change.address << " + " << index;
        }
    }
}

TEST_F(Verifier, RejectsAnyWrongUnwindRow) {
    for (channel::UnwindRow& row : plan.unwind_rows) {
        if (row.stub_offset == plan.stubs.size() || plan.stubs[row.stub_offset] == 0xcc) continue;
        EXPECT_TRUE(rejects(row.stack_depth, 8)) << row.stub_offset;
        EXPECT_TRUE(rejects(row.address, 1)) << row.stub_offset;
    }
}

TEST_F(Verifier, RejectsAnyFieldThatIsNotListed) {
    for (std::vector<uint32_t>* fields : {&plan.id_fields, &plan.relative_fields, &plan.absolute_fields}) {
        const std::vector<uint32_t> all = *fields;
        ASSERT_FALSE(all.empty());
        for (uint32_t field : all) {
            std::erase(*fields, field);
            EXPECT_FALSE(faults().empty()) << field;
            *fields = all;
        }
    }
}

TEST_F(Verifier, RejectsAnyWrongFieldOfADemotion) {
    ASSERT_FALSE(plan.demotion_fields.empty());
    for (channel::DemotionField& field : plan.demotion_fields) {
        EXPECT_TRUE(rejects(field.stub_offset, 1)) << field.stub_offset;
        const auto kind = std::exchange(
            field.kind, static_cast<channel::DemotionField::Kind>(static_cast<int>(field.kind) ^ 1));
        EXPECT_FALSE(faults().empty()) << field.stub_offset;
        field.kind = kind;
    }
}

TEST_F(Verifier, RejectsAnExitWithoutAProbe) {
    leaf().install.count--;
    EXPECT_THAT(faults(), Contains(HasSubstr("has no probe")));
}

TEST_F(Verifier, RejectsADemotionThatLeavesAProbe) {
    leaf().demote.count--;
    EXPECT_THAT(faults(), Contains(HasSubstr("a probe too many")));
}

TEST_F(Verifier, RejectsOverlappingChanges) {
    plan.functions.at(1).install = leaf().install;
    EXPECT_THAT(faults(), Contains(HasSubstr("overlap")));
}

TEST_F(Verifier, RejectsAnIslandThatIsNotListed) {
    plan.islands.clear();
    EXPECT_THAT(faults(), Contains(HasSubstr("island")));
}

// The same code, with one more way into it that the plan knows nothing of.
TEST_F(Verifier, RejectsAHiddenTarget) {
    ASSERT_EQ(leaf().install.of(plan.changes)[1].address, leaf().address + 10);
    for (const char* addition : {".text; jmp leaf + 12", ".data; .balign 8; .quad leaf + 12"}) {
        assemble(fmt::format("{}\n{}", kSample, addition));
        EXPECT_THAT(faults(), Contains(StartsWith(fmt::format("function {:#x}", leaf().address))))
            << addition;
    }
}

TEST_F(Verifier, RejectsPaddingThatCanRun) {
    assemble(fmt::format("{}\n.text; jmp last + 6", kSample));
    EXPECT_THAT(faults(), Contains(HasSubstr("padding")));
}

TEST_F(Verifier, ReadsATableThatAnotherFunctionPointsInto) {
    plan = make_plan(binary::ElfFile(assemble(R"(
        fn choose; cmp $1, %edi; ja 1f; lea table(%rip), %rax; movslq (%rax,%rdi,4), %rcx; add %rax, %rcx; jmp *%rcx
        1: mov $1, %eax; ret; 2: mov $2, %eax; ret; end choose
        fn look_up; lea array - 4(%rip), %rax; mov (%rax,%rdi,4), %eax; ret; end look_up
        .section .rodata; table: .long 1b - table, 2b - table; array: .long 0x7fffffff)")),
                     {});
    ASSERT_EQ(plan.functions.at(0).skipped, SkipReason::kNone);
    EXPECT_THAT(faults(), ::testing::IsEmpty());
}

TEST_F(Verifier, TakesNoTableSizeFromACheckOfAnotherRegister) {
    const std::filesystem::path path = assemble(R"(
        fn choose; mov %edi, %ecx; shr $8, %ecx; cmp $0x1ff, %edi; ja 1f
        lea first(%rip), %rax; movslq (%rax,%rcx,4), %rcx; add %rax, %rcx; jmp *%rcx
        1: lea second(%rip), %rax; movslq (%rax,%rsi,4), %rcx; add %rax, %rcx; jmp *%rcx
        2: mov $1, %eax; ret; 3: mov $2, %eax; ret; end choose
        .section .rodata; first: .long 1b - first, 2b - first; second: .long 2b - second, 3b - second)");
    const verifier::OriginalCode code(path, make_plan(binary::ElfFile(path), {}));
    const std::span<const verifier::Target> targets = code.targets_in({0, UINT32_MAX});
    EXPECT_EQ(std::ranges::count(targets, verifier::Target::Way::kTable, &verifier::Target::way), 4);
}

TEST_F(AttachedVerifier, RejectsAnyWrongByteOfARemoval) {
    ASSERT_GT(leaf().remove.count, 2);
    for (channel::CodeChange& change :
         std::span(plan.changes).subspan(leaf().remove.first, leaf().remove.count))
        for (size_t index = 0; index < change.size; index++)
            EXPECT_TRUE(rejects(change.after[index], 1)) << change.address << " + " << index;
}

TEST_F(AttachedVerifier, RejectsARemovalThatLeavesAProbe) {
    leaf().remove.count--;
    EXPECT_THAT(faults(), Contains(HasSubstr("a probe too many")));
}

TEST_F(AttachedVerifier, RejectsAWrongOrMissingCopy) {
    ASSERT_GT(leaf().copies.count, 0);
    for (channel::Copy& copy : plan.copies) EXPECT_TRUE(rejects(copy.stub_offset, 1)) << copy.address;
    leaf().copies.count = 0;
    EXPECT_THAT(faults(), Contains(HasSubstr("overwritten")));
}

}  // namespace
}  // namespace luge::patch

// One step up a handwritten stack, by each sort of rule.
#include "binary/frame_rules.h"

#include <gtest/gtest.h>

#include "binary/workshop.h"

namespace luge::binary {
namespace {

constexpr size_t kRbx = 3;
constexpr size_t kRbp = 6;
constexpr size_t kR12 = 12;
constexpr uint64_t kStack = 0x7000;

// Each instruction is one byte long.
constexpr const char* kSource = R"(
    .globl plain, computed, outermost, bare
    plain:     .cfi_startproc
               push %rbx
               .cfi_def_cfa_offset 16
               .cfi_offset %rbx, -16
               .cfi_register %r12, %rbp
               pop %rbx
               .cfi_def_cfa_offset 8
               .cfi_restore %rbx
               ret
               .cfi_endproc
    bare:      ret
    computed:  .cfi_startproc
               .cfi_signal_frame
               .cfi_escape 0x0f, 3, 0x77, 24, 0x06       # the CFA is at 24(%rsp)
               .cfi_escape 0x10, 16, 2, 0x77, 16         # the return address is at 16(%rsp)
               .cfi_escape 0x16, 3, 3, 0x09, 0xf8, 0x22  # %rbx is the CFA - 8
               ret
               .cfi_endproc
    outermost: .cfi_startproc
               .cfi_undefined %rip
               hlt
               .cfi_endproc
)";

// With the linker's sorted list of the entries, and without.
class FrameRulesTest : public ::testing::TestWithParam<std::string> {
protected:
    std::optional<FrameRegisters> caller_at(const char* function, uint64_t offset = 0) {
        static constexpr uint64_t kWords[] = {100, 101, 102, 103};
        FrameRegisters frame;
        frame.values[kRbx] = 1;
        frame.values[kRbp] = 2;
        frame.values[FrameRegisters::kStackPointer] = kStack;
        const StackCopy stack{kStack, {reinterpret_cast<const uint8_t*>(kWords), sizeof kWords}};
        return rules_.caller_of(frame, file_.find_export(function).value_or(0) + offset, stack);
    }

    // The return address, the stack pointer, %rbx and %r12.
    using Values = std::array<uint64_t, 4>;
    Values values_at(const char* function, uint64_t offset = 0) {
        const auto values = caller_at(function, offset).value_or(FrameRegisters()).values;
        return {values[FrameRegisters::kAddress], values[FrameRegisters::kStackPointer], values[kRbx],
                values[kR12]};
    }

private:
    testing::Workshop shop_;
    ElfFile file_{shop_.build("gcc -shared -nostdlib -Wl," + GetParam(), "a.s", kSource)};
    FrameRules rules_{file_};
};

TEST_P(FrameRulesTest, FollowTheInstructionsOfAFunction) {
    EXPECT_EQ(values_at("plain", 0), (Values{100, kStack + 8, 1, 0}));
    EXPECT_EQ(values_at("plain", 1), (Values{101, kStack + 16, 100, 2}));
    EXPECT_EQ(values_at("plain", 2), (Values{100, kStack + 8, 1, 2}));
    EXPECT_FALSE(caller_at("plain").value_or(FrameRegisters()).was_interrupted);
}

TEST_P(FrameRulesTest, EvaluateExpressions) {
    EXPECT_EQ(values_at("computed"), (Values{102, 103, 95, 0}));
    EXPECT_TRUE(caller_at("computed").value_or(FrameRegisters{.was_interrupted = false}).was_interrupted);
}

TEST_P(FrameRulesTest, GiveNoCallerWhereTheTableHasNone) {
    EXPECT_FALSE(caller_at("outermost"));
    EXPECT_FALSE(caller_at("outermost", 1));
    EXPECT_FALSE(caller_at("bare"));
    EXPECT_FALSE(caller_at("plain", -1));
}

INSTANTIATE_TEST_SUITE_P(, FrameRulesTest, ::testing::Values("--eh-frame-hdr", "--no-eh-frame-hdr"));

}  // namespace
}  // namespace luge::binary

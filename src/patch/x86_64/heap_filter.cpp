#include "patch/x86_64/heap_filter.h"

#include <optional>

namespace luge::patch {
namespace {

using channel::HeapHook;
using Field = channel::DemotionField::Kind;

constexpr uint8_t kIfCarry = 2;
constexpr uint8_t kUnlessZero = 5;
constexpr uint8_t kJumpIfZero = 0x74;
constexpr uint8_t kR11 = 3;  // with a bit in the REX prefix

// The C library's functions take their sizes and blocks in %rdi and %rsi.
uint8_t register_of(uint8_t argument) { return argument == 0 ? 7 : 6; }

uint8_t modrm(int mode, int reg, int rm) { return static_cast<uint8_t>(mode << 6 | reg << 3 | rm); }

void count_down(Assembler& assembler, HeapHook hook) {
    const uint8_t size = register_of(hook.size);
    if (hook.count == HeapHook::kNone) {
        assembler.bytes({0x64, 0x48, 0x29, modrm(0, size, 4), 0x25});
    } else {
        assembler.bytes({0x4c, 0x8b, modrm(3, kR11, size)});
        assembler.bytes({0x4c, 0x0f, 0xaf, modrm(3, kR11, register_of(hook.count))});
        assembler.bytes({0x64, 0x4c, 0x29, modrm(0, kR11, 4), 0x25});
    }
    assembler.demotion_field(Field::kBytesToSample);
}

void look_for_block(Assembler& assembler, uint8_t block) {
    static_assert(channel::kSampledIndexes == 1 << 16);
    assembler.bytes({0x44, 0x8b, modrm(3, kR11, block)});
    assembler.bytes({0x41, 0xc1, 0xeb, channel::kSampledIndexShift});
    assembler.bytes({0x45, 0x0f, 0xb7, 0xdb});  // movzwl %r11w, %r11d
    assembler.bytes({0x49, 0xba});              // movabs to %r10
    assembler.demotion_field(Field::kSampledLow);
    assembler.demotion_field(Field::kSampledHigh);
    assembler.bytes({0x43, 0x80, 0x3c, 0x1a, 0x00});  // cmpb $0, (%r10,%r11)
}

}  // namespace

void write_heap_filter(Assembler& assembler, HeapHook hook, uint32_t to_hook) {
    const uint8_t block = register_of(hook.block);
    // Without a block, realloc goes on in malloc, and its bytes must be counted only once.
    std::optional<uint32_t> without_block;
    if (hook.size != HeapHook::kNone && hook.block != HeapHook::kNone) {
        assembler.bytes({0x48, 0x85, modrm(3, block, block)});
        without_block = assembler.short_jump_within(kJumpIfZero);
    }
    if (hook.size != HeapHook::kNone) {
        count_down(assembler, hook);
        assembler.link(assembler.jump_within(kIfCarry), to_hook);
    }
    if (hook.block != HeapHook::kNone) {
        look_for_block(assembler, block);
        assembler.link(assembler.jump_within(kUnlessZero), to_hook);
    }
    if (without_block) assembler.link_short(*without_block, assembler.here());
}

}  // namespace luge::patch

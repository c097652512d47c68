// A release is sent before the call, and an allocation after it. So whichever thread gets an address next,
// the times say which block had it when.
#include "runtime/heap/heap_hooks.h"

#include "channel/heap_helpers.h"
#include "channel/probe.h"
#include "runtime/bytes.h"
#include "runtime/connection.h"
#include "runtime/heap/call_paths.h"
#include "runtime/heap/sampling.h"
#include "runtime/listeners.h"
#include "runtime/modules.h"
#include "runtime/ring.h"
#include "runtime/ring_access.h"
#include "runtime/safe_read.h"
#include "runtime/x86_64/heap_call.h"

namespace luge::runtime {
namespace {

using channel::HeapHook;
using channel::HeapPool;
using channel::HeapRole;
using Action = channel::HeapMessage::Action;

static_assert(sizeof(HeapCall) == 56 && channel::hook_payload(HeapHook::kMark, true) == 0x20000001,
              "as in heap_call.S");

bool is_recording() { return connection_at(0) != nullptr && !probes_are_idle(); }

// It is filled in where it lies. Copying it there would stall the processor on the stores just before.
HeapCall& call_below(const SavedRegisters& registers) {
    return reinterpret_cast<HeapCall*>(registers.stack())[-1];
}

void run_and_return(SavedRegisters& registers, void (*routine)() = luge_heap_call) {
    call_below(registers).function = registers.stub_address;
    registers.go_to(routine);
}

// Nothing tells how many arguments the program's own function has on the stack.
[[gnu::noinline]] bool can_pass_arguments_on(uintptr_t stack) {
    const uintptr_t last = stack + sizeof stack + kStackArgumentBytes - 1;
    if (last / kPageSize == stack / kPageSize || is_on_known_stack(last) || is_readable(last, 1)) return true;
    static constexpr char kGap[] = "calls of an --allocator were missed at the very top of a stack";
    static std::atomic<bool> is_told;
    if (is_told.exchange(true)) return false;
    if (const RingAccess access(0); access.slot() != nullptr)
        send(*access.slot(), channel::MessageType::kGap, channel::GapReport{}, kGap, sizeof kGap - 1);
    return false;
}

// Returns whether the block is one that the recorder may know.
bool release(Action action, HeapPool pool, uintptr_t block) {
    if (block == 0 || (is_sampling_heap() && !forget_sampled(block))) return false;
    send_heap_event({action, pool, block});
    return true;
}

void before_block_call(uint32_t id, SavedRegisters& registers) {
    const HeapHook hook = HeapHook::of(id);
    const HeapPool pool = hook.is_own ? HeapPool::kOwn : HeapPool::kMalloc;
    const uintptr_t block = hook.block != HeapHook::kNone ? registers.argument(hook.block) : 0;
    if (hook.role == HeapRole::kReleases) {
        release(Action::kRelease, pool, block);
        return;
    }
    HeapCall& call = call_below(registers);
    call.first_argument = registers.argument(0);
    call.hook = id;
    call.pool = pool;
    call.has_failed = false;
    call.size = hook.size != HeapHook::kNone ? registers.argument(hook.size) : 0;
    if (hook.count != HeapHook::kNone &&
        __builtin_mul_overflow(call.size, registers.argument(hook.count), &call.size))
        call.size = UINT64_MAX;
    call.is_chosen = hook.is_filtered && has_run_out(call.size);
    if (block == 0 && returns_to_heap_call(registers.return_address())) return;  // a tail call
    if (hook.is_own && !can_pass_arguments_on(registers.stack())) return;
    call.released = release(Action::kResize, pool, block) ? block : 0;
    if (hook.is_filtered && !call.is_chosen && call.released == 0) return;
    run_and_return(registers, hook.is_own ? luge_heap_call_with_arguments : luge_heap_call);
}

void after_block_call(const HeapCall& call, uintptr_t result, const Caller& caller) {
    const HeapHook hook = HeapHook::of(call.hook);
    if (hook.size == HeapHook::kNone && hook.role == HeapRole::kAllocates) [[unlikely]] {
        if (call.hook == channel::kGivesNewHandler.id()) fail_enclosing_call(caller);
        return;
    }
    if (call.has_failed && (result == 0 || result == call.latest_within)) return;
    if (hook.role == HeapRole::kAllocatesInto)
        result = static_cast<int>(result) == 0 ? *reinterpret_cast<const uintptr_t*>(call.first_argument) : 0;
    if (result == 0) {
        if (call.size == 0) return;  // realloc has released the block
        if (call.released != 0 && hook.role != HeapRole::kReplaces) {
            if (is_sampling_heap()) remember_sampled(call.released);
            send_heap_event({Action::kRestore, call.pool, call.released});
        }
        send_heap_event({Action::kFail, call.pool, 0, call.size}, caller);
        return;
    }
    const uint64_t size = hook.role == HeapRole::kCopiesText
                              ? text_length(reinterpret_cast<const char*>(result)) + 1
                              : call.size;
    if (is_sampling_heap() && !(hook.is_filtered ? call.is_chosen : count_down(size))) return;
    if (send_heap_event({Action::kAllocate, call.pool, result, size}, caller) && is_sampling_heap())
        remember_sampled(result);
}

HeapPool pool_of_mapping(uint64_t protection, uint64_t flags) {
    if ((flags & MAP_ANONYMOUS) == 0) return HeapPool::kFile;
    return static_cast<int>(protection) == PROT_NONE ? HeapPool::kReserved : HeapPool::kMapped;
}

[[gnu::noinline]] void before_range_call(uint32_t id, SavedRegisters& registers) {
    const HeapHook hook = HeapHook::of(id);
    const uintptr_t first = registers.argument(0);
    HeapCall& call = call_below(registers);
    call = {.size = whole_pages(registers.argument(1)),
            .first_argument = first,
            .hook = id,
            .pool = hook.role >= HeapRole::kMovesBreak ? HeapPool::kBreak : HeapPool::kMapped};
    if (hook.role == HeapRole::kUnmaps) {
        if (first % kPageSize == 0 && first + call.size > first && (first + call.size) >> 56 == 0)
            send_heap_event({Action::kUnmap, HeapPool::kMapped, first, call.size});
        return;
    }
    if (is_in_allocator(registers.return_address())) return;
    if (hook.role == HeapRole::kMaps) {
        call.pool = pool_of_mapping(registers.argument(2), registers.argument(3));
    } else if (hook.role == HeapRole::kProtects) {
        if ((registers.argument(2) & PROT_WRITE) == 0) return;
    } else if (hook.role == HeapRole::kRemaps) {
        constexpr uint64_t kKeepsOldRange = 4;  // MREMAP_DONTUNMAP
        if (first % kPageSize != 0 || (registers.argument(3) & kKeepsOldRange) != 0) return;
        send_heap_event({Action::kResize, HeapPool::kMapped, first, call.size});
        call.released = first;
        call.size = whole_pages(registers.argument(2));
    } else if (hook.role == HeapRole::kSetsBreak) {
        const long now = sys(SYS_brk, 0);
        if (now <= 0 || first == 0) return;
        call.size = first - now;
        call.first_argument = now;
    } else {
        call.size = first;
    }
    if (call.size != 0 || call.released != 0) run_and_return(registers);
}

[[gnu::noinline]] void after_range_call(const HeapCall& call, uintptr_t result, const Caller& caller) {
    const HeapHook hook = HeapHook::of(call.hook);
    const bool returns_status = hook.role == HeapRole::kProtects || hook.role == HeapRole::kSetsBreak;
    const bool shrinks = call.pool == HeapPool::kBreak && static_cast<int64_t>(call.size) < 0;
    HeapEvent event{Action::kAllocate, call.pool, returns_status ? call.first_argument : result, call.size};
    if (returns_status ? static_cast<int>(result) != 0 : result == UINTPTR_MAX) {
        if (call.released != 0) send_heap_event({Action::kRestore, event.pool, call.released});
        if (shrinks || hook.role == HeapRole::kProtects) return;
        event.address = 0;
        event.action = Action::kFail;
    } else if (shrinks) {
        return send_heap_event({Action::kUnmap, event.pool, event.address + call.size, -call.size});
    } else if (hook.role == HeapRole::kRemaps) {
        event.action = Action::kRemap;
    } else if (hook.role == HeapRole::kProtects) {
        event.action = Action::kCommit;
    }
    send_heap_event(event, caller);
}

}  // namespace

[[gnu::flatten]] void before_heap_call(uint32_t hook, SavedRegisters& registers) {
    if (!is_recording() || registers.flags == SavedRegisters::kStandsIn) return;
    if (HeapHook::of(hook).role > HeapRole::kReleases) return before_range_call(hook, registers);
    before_block_call(hook, registers);
}

[[gnu::flatten]] void after_heap_call(const SavedRegisters& registers) {
    if (!is_recording()) return;
    const auto& call = *reinterpret_cast<const HeapCall*>(registers.stack());
    const Caller caller = caller_of(call);
    if (HeapHook::of(call.hook).role > HeapRole::kReleases)
        return after_range_call(call, registers.rax, caller);
    after_block_call(call, registers.rax, caller);
}

}  // namespace luge::runtime

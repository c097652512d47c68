#include "runtime/heap/call_paths.h"

#include <ucontext.h>

#include "runtime/bytes.h"
#include "runtime/fast_write.h"
#include "runtime/heap/stack_reader.h"
#include "runtime/module_list.h"
#include "runtime/ring.h"
#include "runtime/ring_access.h"
#include "runtime/x86_64/heap_call.h"

namespace luge::runtime {
namespace {

using channel::CallSite;
using channel::FrameStep;
using channel::HeapMessage;
using channel::kMostFramesInAMessage;
using channel::kMostHeapFrames;
using Base = FrameStep::Base;

constexpr unsigned kKnownCodeBits = 12;
constexpr uintptr_t kLargestFrame = 64 << 20;
constexpr uintptr_t kLargestFrameWithoutRule = 1 << 20;

// What a return address leads back to.
struct Code {
    uintptr_t address;
    CallSite site;
    FrameStep step;
};

struct Frame {
    Code code;
    uintptr_t stack_pointer;
};

template <size_t Frames>
struct MessageWith {
    HeapMessage head;
    CallSite frames[Frames];
};

// A thread's memory for its walks, of which it touches little.
struct Paths {
    uint32_t owner;       // the ThreadSlot::claimed_number of the thread that `latest` belongs to
    uint32_t generation;  // of the modules, when `latest` was walked
    uint32_t depth;
    uint32_t first_with_frame_pointer;  // the outermost frame of `latest` whose step needs it; or more
    // Where on the stack a walk is under way. A signal handler must then leave all this alone.
    std::atomic<uintptr_t> walker;
    // Of the latest walk: the allocator's call at which it has ended, and a failed one that it has passed.
    HeapCall* enclosing;
    HeapCall* failed;
    StackReader stack;
    MessageWith<kMostFramesInAMessage + 1> message;  // with room for padding
    Frame latest[kMostHeapFrames];                   // outermost first
    Frame walked[kMostHeapFrames];                   // innermost first
    struct {
        Code code;
        uint64_t generation;
    } known[1 << kKnownCodeBits];
};

std::atomic<uint32_t> generation = 1;

const Module* module_at(uintptr_t address) {
    for (const Module& module : modules()) {
        if (module.overlaps(address, 1) && module.image != nullptr &&
            address - module.bias >= module.image->low_address)
            return &module;
    }
    return nullptr;
}

[[gnu::noinline]] Code look_up(uintptr_t address) {
    const Module* module = module_at(address - 1);
    if (module == nullptr) return {address, {0, CallSite::kNoModule}, {}};
    const auto in_file = static_cast<uint32_t>(address - 1 - module->bias);
    auto step_at = [&](uint32_t place) {
        const channel::FrameStepRow* row = module->image->view(module->image->frame_steps)
                                               .at_or_before(&channel::FrameStepRow::address, place);
        return row != nullptr ? row->step : FrameStep();
    };
    FrameStep step = step_at(in_file);
    // No call has left the address of a function's start. It was put there for a fiber to return to.
    if (step.base == Base::kUnknown && step_at(in_file + 1).base != Base::kUnknown)
        step.base = Base::kOutermost;
    return {address, {in_file, module->id}, step};
}

const Code& code_at(Paths& paths, uintptr_t address) {
    auto& known = paths.known[address * 0x9e3779b97f4a7c15 >> (64 - kKnownCodeBits)];
    if (known.code.address != address || known.generation != paths.generation)
        known = {look_up(address), paths.generation};
    return known.code;
}

// Code without rules is taken to keep a frame pointer. A fiber's first frame may have inherited one that
// points into another stack, and nothing tells where a fiber's own stack ends, so its frames must be small.
bool may_have_frame_pointer(const StackReader& stack, const Caller& frame) {
    const uintptr_t size = frame.frame_pointer - frame.stack_pointer;
    return frame.frame_pointer % sizeof(uintptr_t) == 0 &&
           (stack.is_on_own_stack(frame.stack_pointer)
                ? size < kLargestFrameWithoutRule && stack.is_on_own_stack(frame.frame_pointer)
                : size < kPageSize);
}

// For the rare kinds of frame.
[[gnu::noinline]] bool step_out_slowly(Paths& paths, FrameStep step, Caller& frame) {
    const Caller own = frame;
    if (step.base == Base::kSignal) {
        const uintptr_t saved = own.stack_pointer + offsetof(ucontext_t, uc_mcontext.gregs);
        auto restore = [&](int number, uintptr_t& word) {
            return paths.stack.read(saved + number * sizeof word, word);
        };
        if (!restore(REG_RIP, frame.address) || !restore(REG_RSP, frame.stack_pointer)) return false;
        frame.address++;  // as if a call lay there
        return restore(REG_RBP, frame.frame_pointer);
    }
    if (step.base == Base::kSaved) {
        if (!paths.stack.read(own.frame_pointer + step.offset, frame.stack_pointer)) return false;
    } else if (step.base == Base::kUnknown && may_have_frame_pointer(paths.stack, own)) {
        frame.stack_pointer = own.frame_pointer + 2 * sizeof(uintptr_t);
    } else {
        return false;
    }
    return frame.stack_pointer > own.stack_pointer &&
           paths.stack.read(own.frame_pointer, frame.frame_pointer) &&
           paths.stack.read(frame.stack_pointer - sizeof(uintptr_t), frame.address);
}

[[gnu::always_inline]] inline bool step_out(Paths& paths, FrameStep step, Caller& frame) {
    uintptr_t above = frame.stack_pointer + step.offset;
    if (step.base == Base::kFramePointer) {
        above = frame.frame_pointer + step.offset;
        if (above - frame.stack_pointer - 1 >= kLargestFrame) return false;
    } else if (step.base != Base::kStackPointer) [[unlikely]] {
        Caller copy = frame;  // so that the frame itself can stay in registers
        const bool has_caller = step_out_slowly(paths, step, copy);
        frame = copy;
        return has_caller;
    }
    frame.stack_pointer = above;
    return paths.stack.read(above - sizeof above, frame.address) &&
           (step.frame_pointer == 0 || paths.stack.read(above + step.frame_pointer, frame.frame_pointer));
}

// Whether the stack from this frame on still is the latest path, from `same` outwards. No load here waits for
// another, so this takes a fraction of a walk. Frames that depend on more than the stack pointer are left to
// that.
[[gnu::always_inline]] inline bool goes_on_as_before(const Paths& paths, const Frame* same, Caller frame) {
    if (frame.stack_pointer < paths.stack.low()) return false;
    for (; same != paths.latest; same--) {
        const FrameStep step = same->code.step;
        const uintptr_t above = same[-1].stack_pointer;
        if (step.base > Base::kFramePointer ||
            (step.base == Base::kFramePointer ? frame.frame_pointer : same->stack_pointer) + step.offset !=
                above ||
            above > paths.stack.high())
            return false;
        if (word_at(above - sizeof above) != same[-1].code.address) return false;
        if (same - paths.latest > paths.first_with_frame_pointer && step.frame_pointer != 0) {
            if (above + step.frame_pointer < paths.stack.low()) return false;
            frame.frame_pointer = word_at(above + step.frame_pointer);
        }
    }
    return paths.latest[0].code.step.base == Base::kOutermost;
}

// The frame returns to heap_call.S. The result may be written to, so it is null after a guessed step, and
// where the stack cannot be read in place. It is also null for the program's own allocator.
[[gnu::noinline]] HeapCall* call_above(const Paths& paths, const Frame* walked_end, Caller frame) {
    for (const Frame* inner = paths.walked; inner != walked_end; inner++)
        if (inner->code.step.base == Base::kUnknown) return nullptr;
    return frame.address == reinterpret_cast<uintptr_t>(luge_after_heap_call) &&
                   frame.stack_pointer >= paths.stack.low() &&
                   frame.stack_pointer + sizeof(HeapCall) < paths.stack.high()
               ? reinterpret_cast<HeapCall*>(frame.stack_pointer)
               : nullptr;
}

// A path: that many outer frames of the latest, and then those in Paths::walked.
struct Walk {
    uint32_t kept;
    uint32_t walked;
};

// Gives no frames within a call of an allocator.
[[gnu::always_inline]] inline Walk walk(Paths& paths, Caller frame) {
    constexpr int kMostTries =
        2;  // to join the latest path, which in a deep recursion may fail at each level
    const Frame* earlier = paths.latest + paths.depth;
    Frame* next = paths.walked;
    auto walked = [&] { return static_cast<uint32_t>(next - paths.walked); };
    int tries = 0;
    paths.stack.begin_walk(frame.stack_pointer);
    paths.enclosing = paths.failed = nullptr;
    for (;;) {
        while (earlier != paths.latest && earlier[-1].stack_pointer < frame.stack_pointer) earlier--;
        const Code* code = nullptr;
        if (earlier != paths.latest && earlier[-1].code.address == frame.address) {
            code = &(--earlier)->code;
            const auto kept = static_cast<uint32_t>(earlier + 1 - paths.latest);
            if (earlier->stack_pointer == frame.stack_pointer && kept + walked() < kMostHeapFrames &&
                tries++ < kMostTries && goes_on_as_before(paths, earlier, frame))
                return {kept, walked()};
        } else if (returns_to_heap_call(frame.address)) {
            // A signal handler's call is its own, whatever the handler has interrupted.
            for (const Frame* inner = paths.walked; inner != next; inner++)
                if (inner->code.step.base == Base::kSignal) return {0, walked()};
            HeapCall* call = call_above(paths, next, frame);
            if (call == nullptr || !call->has_failed) {
                paths.enclosing = call;
                return {};
            }
            paths.failed = call;
            frame = caller_of(*call);
            continue;
        } else {
            code = &code_at(paths, frame.address);
        }
        const FrameStep step = code->step;
        *next = {*code, frame.stack_pointer};
        if (++next == paths.walked + kMostHeapFrames) {
            next[-1].code = {0, {0, CallSite::kTooDeep}, {}};
            break;
        }
        if (!step_out(paths, step, frame) || frame.address == 0) break;
    }
    return {0, walked()};
}

[[gnu::noinline]] void write_slowly(const void* message, uint32_t size) {
    if (const RingAccess access(0); access.slot() != nullptr)
        send_bytes(*access.slot(), channel::MessageType::kHeap, message, size);
}

// Among threads, the clock must not be read early. One thread alone can spare itself the wait.
[[gnu::always_inline]] inline void write(const void* message, uint32_t size) {
    static std::atomic<uintptr_t> only_writer;
    constexpr uintptr_t kSeveral = 1;
    if (uintptr_t known = only_writer.load(std::memory_order_relaxed); known != thread_pointer()) {
        if (known != kSeveral &&
            (known != 0 || !only_writer.compare_exchange_strong(known, thread_pointer())))
            only_writer.store(kSeveral);
        finish_earlier_instructions();
    }
    if (!try_write_message(channel::MessageType::kHeap, message, size)) write_slowly(message, size);
}

// A message is copied in words, which would stall the processor if they had just been stored in parts.
[[gnu::always_inline]] inline void fill_in(HeapMessage& head, const HeapEvent& event,
                                           HeapMessage::Action action, uint16_t kept) {
    static_assert(offsetof(HeapMessage, pool) == offsetof(HeapMessage, action) + 1 &&
                  offsetof(HeapMessage, kept) == offsetof(HeapMessage, action) + 2);
    head.address = event.address;
    store(reinterpret_cast<char*>(&head) + offsetof(HeapMessage, action),
          static_cast<uint64_t>(action) | static_cast<uint64_t>(event.pool) << 8 | uint64_t{kept} << 16);
    head.size = event.size;
}

void send_walked(Paths& paths, const HeapEvent& event, Walk walk) {
    const uint32_t depth = walk.kept + walk.walked;
    auto frame_at = [&](uint32_t index) -> const Frame& { return paths.walked[depth - 1 - index]; };
    uint32_t kept = walk.kept;
    for (;
         kept < depth && kept < paths.depth && paths.latest[kept].code.address == frame_at(kept).code.address;
         kept++)
        paths.latest[kept].stack_pointer = frame_at(kept).stack_pointer;
    if (paths.first_with_frame_pointer >= kept) paths.first_with_frame_pointer = kMostHeapFrames;
    // Until the recorder has it all, nothing of the path can be relied on.
    paths.depth = 0;
    for (bool is_last = false; !is_last;) {
        is_last = depth - kept <= kMostFramesInAMessage;
        const uint32_t count = is_last ? depth - kept : kMostFramesInAMessage;
        fill_in(paths.message.head, event, is_last ? event.action : HeapMessage::Action::kFrames, kept);
        for (uint32_t index = 0; index < count; index++, kept++) {
            paths.latest[kept] = frame_at(kept);
            if (frame_at(kept).code.step.base == Base::kFramePointer && kept < paths.first_with_frame_pointer)
                paths.first_with_frame_pointer = kept;
            paths.message.frames[index] = paths.latest[kept].code.site;
        }
        write(&paths.message, sizeof(HeapMessage) + count * sizeof(CallSite));
    }
    paths.depth = depth;
}

[[gnu::noinline]] Paths* prepare_paths() {
    const RingAccess access(0);
    if (access.slot() == nullptr) return nullptr;
    Scratch& memory = access.slot()->heap_paths;
    if (memory.bytes == nullptr) memory = {map_private(sizeof(Paths)), sizeof(Paths)};
    auto* paths = reinterpret_cast<Paths*>(memory.bytes);
    if (paths == nullptr || paths->owner == access.slot()->claimed_number) return paths;
    paths->owner = access.slot()->claimed_number;
    paths->depth = 0;
    paths->walker.store(0);
    paths->stack.find_own_stack();
    return paths;
}

Paths* own_paths() {
    const ThreadSlot& slot = *luge_thread_slots[0];
    auto* paths = reinterpret_cast<Paths*>(slot.heap_paths.bytes);
    return paths != nullptr && paths->owner == slot.claimed_number ? paths : nullptr;
}

// Null if the thread has no memory for walks, or if this has interrupted one.
[[gnu::always_inline]] inline Paths* lock_paths(const Caller& caller) {
    Paths* paths = own_paths();
    if (paths == nullptr) paths = prepare_paths();
    // A walk that lies no higher on the stack was abandoned by a jump out of a signal handler.
    if (paths == nullptr || paths->walker.load(std::memory_order_relaxed) > caller.stack_pointer)
        return nullptr;
    paths->walker.store(caller.stack_pointer, std::memory_order_relaxed);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (const uint32_t now = generation.load(std::memory_order_acquire); paths->generation != now) {
        paths->generation = now;
        paths->depth = 0;
    }
    return paths;
}

void unlock(Paths& paths) {
    std::atomic_signal_fence(std::memory_order_seq_cst);
    paths.walker.store(0, std::memory_order_relaxed);
}

}  // namespace

void send_heap_event(const HeapEvent& event) {
    MessageWith<1> message;
    fill_in(message.head, event, event.action, 0);
    write(&message, event.size != 0 ? sizeof message.head : offsetof(HeapMessage, size));
}

bool send_heap_event(const HeapEvent& event, const Caller& caller) {
    Paths* paths = lock_paths(caller);
    if (paths == nullptr) {
        if (returns_to_heap_call(caller.address)) return false;
        MessageWith<1> message{.frames = {look_up(caller.address).site}};
        fill_in(message.head, event, event.action, HeapMessage::kAside);
        write(&message, sizeof message);
        return true;
    }
    const Walk found = walk(*paths, caller);
    const bool is_outermost_call = found.kept + found.walked != 0;
    if (is_outermost_call) send_walked(*paths, event, found);
    if (is_outermost_call && paths->failed != nullptr) paths->failed->latest_within = event.address;
    unlock(*paths);
    return is_outermost_call;
}

void fail_enclosing_call(const Caller& caller) {
    Paths* paths = lock_paths(caller);
    if (paths == nullptr) return;
    walk(*paths, caller);
    HeapCall* call = paths->enclosing;
    unlock(*paths);
    if (call == nullptr) return;
    call->latest_within = 0;
    call->has_failed = true;
    send_heap_event({HeapMessage::Action::kFail, call->pool, 0, call->size}, caller_of(*call));
}

bool is_in_allocator(uintptr_t address) {
    const Module* module = module_at(address);
    return module != nullptr && module->image->is_allocator;
}

bool is_on_known_stack(uintptr_t address) {
    const Paths* paths = own_paths();
    return paths != nullptr && paths->stack.is_on_own_stack(address);
}

void forget_frame_steps() { generation.fetch_add(1); }

}  // namespace luge::runtime

// A thread's private state for one connection, and how a thread gets it.
//
// A thread reaches its slot through one thread-local pointer. Slots lie in memory that the kernel wipes in
// the child of any fork, so the child finds no ring and takes its own.
#pragma once

#include "runtime/labels.h"
#include "runtime/system.h"

namespace luge::runtime {

// Memory for the environment of an exec. It is kept, since a vfork child has no chance to free it.
struct Scratch {
    uint8_t* bytes;
    size_t size;
};

// The stack pointers at the entries of a thread's open chosen calls, outermost first.
struct ChosenCalls {
    static constexpr uint32_t kMost = 64;

    std::atomic<uint32_t> depth;
    std::atomic<uintptr_t> stacks[kMost];
    uintptr_t left_stack;  // from a kLeave probe to its kLand
    uint64_t random_state;
};

struct ThreadSlot {
    // Read by probes.S and by the counting code.
    uint8_t* segment;
    std::atomic<channel::Position>* position;  // null until the thread has a buffer
    channel::Counter* counters;

    std::atomic<bool> is_fast;  // labels may be recorded without blocking signals
    bool is_paused;
    bool has_counted;
    Connection* connection;
    uint8_t* buffer;  // its head
    uint8_t* extents[channel::Extent::kMost];
    uint32_t page;  // where the buffer lies in the file
    uint32_t sequence;
    uint32_t finished_segments;  // as far as `busy` knows
    uint32_t used_segments;      // ever
    uint32_t requests;
    uint32_t claimed_number;  // its number, plus one
    bool busy[channel::kSegmentCount];
    uint8_t segment_at[channel::kSegmentCount];  // the header's copy is not to be trusted

    ChosenCalls chosen;
    Scratch scratch;
    uint64_t described[channel::kDescribedDescriptors];

    // From a hook's entry to its exit.
    struct {
        uintptr_t stack;
        uintptr_t address;
    } wait_result;
    uintptr_t stack_of_exec;  // by `syscall`, or 0
    int spare_status;
    bool names_itself;

    channel::ThreadHeader& header() const { return *reinterpret_cast<channel::ThreadHeader*>(buffer); }
};

static_assert(offsetof(ThreadSlot, counters) == channel::kCountersOffset);

inline constexpr size_t kSlotsInGroup = 512;
inline constexpr size_t kSlotGroups = 8192;  // room for as many threads as Linux has ids

// Wiped by fork.
struct ProcessState {
    Lock attach_lock;
    uint32_t key;  // 0 until the recorder has been told of this process
    int pid;
    ThreadSlot* first_slot;
    ThreadSlot* groups[kSlotGroups];  // by the index of the buffer, so that a reused buffer is mapped once
};

template <typename Visit>
void for_each_slot(const Connection& connection, Visit visit) {
    if (connection.process == nullptr) return;
    for (ThreadSlot* group : connection.process->groups) {
        for (size_t index = 0; group != nullptr && index < kSlotsInGroup; index++)
            if (group[index].buffer != nullptr) visit(group[index]);
    }
}

// By the places of the connections. The launcher's is never null.
extern "C" [[gnu::visibility("hidden")]] __thread ThreadSlot* luge_thread_slots[kMaxConnections];

// From the thread pointer; 0 if the kernel has no such lists.
extern uintptr_t robust_list_offset;

// What a thread has asked for, which each of its slots follows.
struct ThreadWishes {
    enum class Mode : uint8_t { kUndecided, kRecording, kPaused };
    Mode mode;
    const Label* name;
};
extern constinit __thread ThreadWishes thread_wishes;
extern std::atomic<bool> new_threads_are_paused;
bool thread_is_paused();
void send_own_name(ThreadSlot& slot);

// Prepares a connection that has just been opened.
bool start_threads(Connection& connection);
// While booting, the loader has not initialised the thread-local variables yet.
void prepare_first_thread();
// For a thread that has been lent fresh storage. It is recorded as one of this process, whatever its pid.
void prepare_borrowed_storage();
// In between, the probes find no ring, but own_slot() still gives it.
void hide_slot();
void show_slot();
ThreadSlot*& own_slot(unsigned place);
// The calling thread's slot, with a buffer; null if it cannot have one. Signals must be blocked.
ThreadSlot* attached_slot(Connection& connection);
// Gives up the calling thread's slot at that place, whose connection has been closed. Signals must be
// blocked.
void leave_slot(unsigned place);
// Likewise for another thread, which must be waiting.
void take_launchers_slot_from(uintptr_t thread, int tid);
// Unmaps buffers of a closed connection. Returns whether that was all of its memory.
enum class Buffers { kNone, kUnused, kAll };
bool release_buffers(const Connection& connection, Buffers which = Buffers::kUnused);

// For when the kernel may not be asked. 0 if it is unknown.
int tid_in_c_library();
// The child of a vfork has its parent's memory, and with it the parent thread's slot.
bool in_vfork_child();
// Lets the child of the coming fork tell the recorder whose frames it inherits.
uint64_t new_fork_token();

}  // namespace luge::runtime

// A thread's *slot*, which is its private state for one connection, and how a thread gets it.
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
    uintptr_t left_stack;  // the stack pointer at the last kLeave; UINTPTR_MAX if it may be resumed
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
    uint8_t* buffer;  // the mapping of the buffer's head
    uint8_t* extents[channel::Extent::kMost];
    uint32_t page;               // where the buffer lies in the file
    uint32_t sequence;           // how many segments the thread has filled
    uint32_t finished_segments;  // the header's count, when `busy` was last brought up to date
    uint32_t used_segments;      // how many it has ever used
    uint32_t requests;           // how many images it has asked for
    uint32_t claimed_number;     // the buffer's number in Control::free_list, plus one
    bool busy[channel::kSegmentCount];
    uint8_t segment_at[channel::kSegmentCount];  // the header's copy is not to be trusted

    ChosenCalls chosen;
    Scratch scratch;
    Scratch heap_paths;  // see heap/call_paths.h
    // Which descriptors the recorder has been told of; see calls/descriptors.h.
    uint64_t described[channel::kDescribedDescriptors];

    // What the hook at a function's entry leaves for the hook at its exit.
    struct {
        uintptr_t stack;
        uintptr_t address;
    } wait_result;
    uintptr_t stack_of_exec;  // the stack pointer of an exec by `syscall`, or 0
    int spare_status;         // for a wait4 whose caller wants no status
    bool names_itself;        // the prctl is PR_SET_NAME

    channel::ThreadHeader& header() const { return *reinterpret_cast<channel::ThreadHeader*>(buffer); }
};

static_assert(offsetof(ThreadSlot, counters) == channel::kCountersOffset);

inline constexpr size_t kSlotsInGroup = 512;
inline constexpr size_t kSlotGroups = 8192;  // room for as many threads as Linux has ids

// A process's state for one connection. It lies in memory that fork wipes.
struct ProcessState {
    Lock slots_lock;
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

// The calling thread's slots, by Connection::index. The launcher's is never null.
extern "C" [[gnu::visibility("hidden")]] __thread ThreadSlot* luge_thread_slots[kMaxConnections];

// From the thread pointer to the head of the thread's robust futex list; 0 if the kernel has no such lists.
extern uintptr_t robust_list_offset;

// What a thread has set through luge.h, which each of its slots follows.
struct ThreadSettings {
    enum class Mode : uint8_t { kUndecided, kRecording, kPaused };
    Mode mode;
    const Label* name;
};
extern constinit __thread ThreadSettings thread_settings;
// Outlasts the thread until it is joined, unlike the C library's copy.
extern constinit __thread int announced_tid;
extern std::atomic<bool> new_threads_are_paused;
bool thread_is_paused();
void send_own_name(ThreadSlot& slot);

// Prepares a connection that has just been opened.
bool start_threads(Connection& connection);
// While booting, the loader has not initialised the thread-local variables yet.
void prepare_first_thread();
// Prepares fresh thread-local storage that a thread has borrowed. The thread is recorded as one of this
// process, whatever its pid.
void prepare_borrowed_storage();
// From hide_slot() to show_slot(), the probes find no ring, but own_slot() still gives the slot.
void hide_slot();
void show_slot();
ThreadSlot*& own_slot(unsigned connection_index);
// The calling thread's slot, with a buffer; null if it cannot have one. Signals must be blocked.
ThreadSlot* acquire_slot(Connection& connection);
// Gives up the calling thread's slot for a connection that has been closed. Signals must be blocked.
void leave_slot(unsigned connection_index);
// Takes the launcher's slot from another thread, which must be waiting at a rendezvous. `thread` is its
// thread pointer.
void detach_launcher_slot(uintptr_t thread, int tid);
// Unmaps buffers of a closed connection. Returns whether that was all of its memory.
enum class Buffers { kNone, kUnused, kAll };
bool release_buffers(const Connection& connection, Buffers which = Buffers::kUnused);

// The thread's id as the C library has stored it, or 0. It serves where a filter forbids gettid.
int tid_in_c_library();
// The child of a vfork has its parent's memory, and with it the parent thread's slot.
bool in_vfork_child();
// Lets the child of the coming fork tell the recorder whose frames it inherits.
uint64_t new_fork_token();

}  // namespace luge::runtime

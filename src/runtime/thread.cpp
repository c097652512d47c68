#include "runtime/thread.h"

#include <sys/prctl.h>
#include <sys/stat.h>

#include "adapters/adapter.h"
#include "runtime/bytes.h"
#include "runtime/connection.h"
#include "runtime/loader.h"
#include "runtime/ring.h"
#include "runtime/sandbox/filters.h"
#include "runtime/thread_buffers.h"

namespace luge::runtime {
namespace {

constinit ThreadSlot no_slot{};
__thread uint64_t fork_token;

// Finds the next free buffer, which another thread may yet take first.
bool wait_for_free_buffer(const Connection& connection, channel::BufferLocation& location, uint32_t& number) {
    const channel::Control& control = *connection.control;
    for (Backoff backoff;;) {
        number = connection.shared_state->free_buffers_taken.load();
        uint32_t added = control.free_buffers_added.load(std::memory_order_acquire);
        if (uint32_t left = added - number; left != 0 && left <= channel::kFreeListSlots) {
            location = control.free_list[number % channel::kFreeListSlots];
            return true;
        }
        if (control.out_of_buffers.load() != 0 || !connection.recorder_is_alive()) return false;
        connection.wake_recorder();
        backoff.wait_while_equal(control.free_buffers_added, added);
    }
}

bool take_free_buffer(const Connection& connection, uint32_t number) {
    if (uint32_t expected = number;
        !connection.shared_state->free_buffers_taken.compare_exchange_strong(expected, number + 1))
        return false;
    if (connection.control->free_buffers_added.load() - number <= 4) connection.wake_recorder();
    return true;
}

ThreadSlot* slot_with_buffer(Connection& connection, channel::BufferLocation location) {
    Locked locked(connection.process->slots_lock);
    ThreadSlot*& group = connection.process->groups[location.index / kSlotsInGroup % kSlotGroups];
    if (group == nullptr)
        group = reinterpret_cast<ThreadSlot*>(map_wiped_by_fork(kSlotsInGroup * sizeof(ThreadSlot)));
    if (group == nullptr) return nullptr;
    ThreadSlot& slot = group[location.index % kSlotsInGroup];
    slot.connection = &connection;
    if (slot.buffer != nullptr) return &slot;
    return map_head(slot, location.page) ? &slot : nullptr;
}

// If the program has overwritten SharedState::free_buffers_taken, a buffer may be taken a second time. Its
// robust futex shows that to another process, and the slot shows it to this one even if the futex is
// overwritten too.
bool claim(ThreadSlot& slot, uint32_t free_list_number, int tid) {
    Locked locked(slot.connection->process->slots_lock);
    uint32_t nobody = 0;
    if (slot.claimed_number == free_list_number + 1 || slot.header().position.load().started != 0 ||
        !slot.header().thread.owner.compare_exchange_strong(nobody, tid))
        return false;
    slot.claimed_number = free_list_number + 1;
    return true;
}

ThreadSlot* claim_buffer(Connection& connection, int tid) {
    channel::BufferLocation location{};
    for (uint32_t number = 0; wait_for_free_buffer(connection, location, number);) {
        const bool is_withdrawn =
            location.page == 0 ||
            connection.control->is_buffer_taken[number % channel::kFreeListSlots].load();
        // Mapped first, or a process without address space would use up a buffer for each of its events.
        ThreadSlot* slot = is_withdrawn ? nullptr : slot_with_buffer(connection, location);
        if (slot == nullptr && !is_withdrawn) return nullptr;
        if (take_free_buffer(connection, number) && slot != nullptr && claim(*slot, number, tid)) return slot;
    }
    return nullptr;
}

// glibc links its mutexes both ways, and marks some of them in the pointer's low bit.
void** link_of(void* entry) {
    return reinterpret_cast<void**>(reinterpret_cast<uintptr_t>(entry) & ~uintptr_t{1});
}

// Puts the buffer's robust futex on the thread's robust list, as locking a robust mutex would.
void add_to_robust_list(ThreadSlot& slot) {
    if (robust_list_offset == 0) return;
    auto* head = reinterpret_cast<robust_list_head*>(thread_pointer() + robust_list_offset);
    // The kernel forgets the list in the child of a raw fork.
    sys(SYS_set_robust_list, head, sizeof *head);
    channel::RobustFutex& futex = slot.header().thread;
    futex.next = head->list.next;
    futex.previous = head;
    link_of(head->list.next)[-1] = static_cast<void*>(&futex.next);
    head->list.next = reinterpret_cast<robust_list*>(&futex.next);
}

// Empties the list, as the C library's `fork` does. After a raw fork, it still leads to the parent's robust
// futex, which lies in shared memory.
void empty_robust_list() {
    if (robust_list_offset == 0) return;
    auto* head = reinterpret_cast<robust_list_head*>(thread_pointer() + robust_list_offset);
    head->list.next = &head->list;
}

// Takes the buffer's robust futex off the list, as unlocking would, and marks the thread as ended.
void remove_from_robust_list(ThreadSlot& slot) {
    channel::RobustFutex& futex = slot.header().thread;
    if (robust_list_offset != 0) {
        link_of(futex.next)[-1] = futex.previous;
        *link_of(futex.previous) = futex.next;
    }
    futex.owner.store(FUTEX_OWNER_DIED);
}

uint64_t pid_namespace() {
    static struct stat status;  // kept off the stack; whoever writes it, it is the same
    return sys(SYS_stat, "/proc/self/ns/pid", &status) == 0 ? status.st_ino : 0;
}

constexpr uintptr_t kFromTidToRobustList = 16;  // in the C library's thread descriptor

// Finds robust_list_offset where a filter forbids get_robust_list. The C library tells debuggers a field's
// size, count and offset.
uintptr_t robust_list_in_c_library() {
    const auto* tid = static_cast<const uint32_t*>(definition_in_c_library("_thread_db_pthread_tid"));
    return tid != nullptr ? tid[2] + kFromTidToRobustList : 0;
}

int last_announced_pid;  // survives fork
__thread ThreadSlot* hidden_slot;
__thread bool is_borrowed;

// The first group of slots is mapped with the ProcessState, since the child of a fork may be forbidden to map
// it.
ThreadSlot* first_group(ProcessState& process) {
    return reinterpret_cast<ThreadSlot*>(reinterpret_cast<uint8_t*>(&process) + whole_pages(sizeof process));
}

void announce_process(ThreadSlot& slot, int pid) {
    Connection& connection = *slot.connection;
    ProcessState& process = *connection.process;
    Locked locked(process.slots_lock);
    if (process.key != 0) return;
    process.key = connection.shared_state->process_keys.fetch_add(1) + 1;
    process.pid = pid;
    channel::ProcessStart start{.key = process.key,
                                .parent_key = connection.forking_process_key,
                                .pid = pid,
                                .parent_pid = static_cast<int>(sys(SYS_getppid)),
                                .pid_namespace = pid_namespace()};
    // A process in a new pid namespace without /proc gets a made-up namespace, so that it is not taken for a
    // process with the same pid in another.
    if (start.pid_namespace == 0 && start.parent_pid == 0) start.pid_namespace = ~uint64_t{process.key};
    if (start.parent_pid == kRefused) start.parent_pid = last_announced_pid;
    send(slot, channel::MessageType::kProcessStart, start);
    if (connection.forking_process_key == 0 && &connection == &launcher && sys(SYS_gettid) == pid)
        process.first_slot = &slot;
    connection.forking_process_key = process.key;
    last_announced_pid = pid;
}

void announce_thread(ThreadSlot& slot, int tid) {
    channel::ThreadStart start{
        .process_key = slot.connection->process->key, .tid = tid, .handle = thread_pointer()};
    bool on_main_stack = reinterpret_cast<uintptr_t>(&start) > thread_pointer();
    start.stack_top = on_main_stack ? reinterpret_cast<uintptr_t>(loader.initial_stack) : thread_pointer();
    start.fork_token = fork_token;
    announced_tid = tid;
    sys(SYS_prctl, PR_GET_NAME, start.name);
    send(slot, channel::MessageType::kThreadStart, start);
    if (thread_settings.name != nullptr) send_own_name(slot);
    slot.is_paused = slot.connection == &launcher && thread_settings.mode == ThreadSettings::Mode::kPaused;
    if (slot.is_paused)
        send(slot, channel::MessageType::kSwitched, channel::Switch{channel::Switched::kThreadPaused});
}

ThreadSlot* register_thread(Connection& connection) {
    ProcessState& process = *connection.process;
    note_new_thread();
    int pid = static_cast<int>(sys(SYS_getpid));
    int tid = static_cast<int>(sys(SYS_gettid));
    if (process.key != 0 && pid != process.pid && !is_borrowed) return nullptr;
    thread_is_paused();  // fixes the thread's mode, so that LUGE_NEW_THREADS no longer affects it
    // The loader initialises the first thread's variables after the runtime has booted on it.
    if (tid == pid && process.first_slot != nullptr && !is_borrowed) return process.first_slot;

    std::atomic_ref(process.groups[0]).store(first_group(process));
    ThreadSlot* slot = claim_buffer(connection, tid);
    if (slot == nullptr) return nullptr;
    add_to_robust_list(*slot);
    start_ring(*slot);
    if (cycle_counter_is_forbidden.load()) slot->is_fast.store(false);
    announce_process(*slot, pid);
    announce_thread(*slot, tid);
    return slot;
}

}  // namespace

__thread ThreadSlot* luge_thread_slots[kMaxConnections] = {&no_slot};
constinit __thread int announced_tid = 0;
constinit __thread ThreadSettings thread_settings{};
std::atomic<bool> new_threads_are_paused;
uintptr_t robust_list_offset;

bool thread_is_paused() {
    using Mode = ThreadSettings::Mode;
    if (thread_settings.mode == Mode::kUndecided)
        thread_settings.mode = new_threads_are_paused.load() ? Mode::kPaused : Mode::kRecording;
    return thread_settings.mode == Mode::kPaused;
}

void send_own_name(ThreadSlot& slot) {
    send_bytes(slot, channel::MessageType::kOwnName, thread_settings.name->text().bytes,
               thread_settings.name->text_size);
}

void prepare_first_thread() {
    luge_thread_slots[0] = &no_slot;
    thread_settings.mode = ThreadSettings::Mode::kUndecided;
    thread_settings.name = nullptr;
    luge_adapter_wrapped.outermost = 0;
}

void prepare_borrowed_storage() {
    prepare_first_thread();
    is_borrowed = true;
}

void hide_slot() {
    hidden_slot = luge_thread_slots[0];
    std::atomic_signal_fence(std::memory_order_seq_cst);
    luge_thread_slots[0] = &no_slot;
}

void show_slot() {
    if (hidden_slot != nullptr) luge_thread_slots[0] = hidden_slot;
    std::atomic_signal_fence(std::memory_order_seq_cst);
    hidden_slot = nullptr;
}

ThreadSlot*& own_slot(unsigned connection_index) {
    return connection_index == 0 && hidden_slot != nullptr ? hidden_slot
                                                           : luge_thread_slots[connection_index];
}

bool start_threads(Connection& connection) {
    uintptr_t head = 0;
    size_t size = 0;
    const long result = sys(SYS_get_robust_list, 0, &head, &size);
    if (result == 0 && head != 0) robust_list_offset = head - thread_pointer();
    if (result == kRefused && has_filters.load()) robust_list_offset = robust_list_in_c_library();
    connection.process = reinterpret_cast<ProcessState*>(
        map_wiped_by_fork(whole_pages(sizeof(ProcessState)) + kSlotsInGroup * sizeof(ThreadSlot)));
    if (connection.process != nullptr) connection.process->groups[0] = first_group(*connection.process);
    return connection.process != nullptr;
}

ThreadSlot* acquire_slot(Connection& connection) {
    ThreadSlot*& own = own_slot(connection.index);
    if (own != nullptr && own->position != nullptr && own->connection == &connection) return own;
    const bool is_wiped_by_fork = &connection == &launcher && own != nullptr && own != &no_slot;
    if (is_wiped_by_fork) {
        empty_robust_list();
        own = &no_slot;
    }
    if (connection.index != 0) leave_slot(connection.index);
    ThreadSlot* slot = register_thread(connection);
    if (slot != nullptr) own = slot;
    return slot;
}

void leave_slot(unsigned connection_index) {
    ThreadSlot* slot = luge_thread_slots[connection_index];
    luge_thread_slots[connection_index] = nullptr;
    if (slot != nullptr && slot->position != nullptr) remove_from_robust_list(*slot);
}

void detach_launcher_slot(uintptr_t thread, int tid) {
    const uintptr_t offset = reinterpret_cast<uintptr_t>(&luge_thread_slots[0]) - thread_pointer();
    ThreadSlot*& own = *reinterpret_cast<ThreadSlot**>(thread + offset);
    const ProcessState& process = *launcher.process;
    ThreadSlot* slot = tid == process.pid && process.first_slot != nullptr ? process.first_slot : own;
    if (slot->position != nullptr) remove_from_robust_list(*slot);
    own = &no_slot;
}

bool release_buffers(const Connection& connection, Buffers which) {
    if (which == Buffers::kNone) {
        forget_inherited_buffers();
        return false;
    }
    bool is_in_use = false;
    for_each_slot(connection, [&](ThreadSlot& slot) {
        const bool is_held =
            which == Buffers::kUnused && (slot.header().thread.owner.load() & FUTEX_TID_MASK) != 0;
        is_in_use |= is_held;
        if (is_held) return;
        unmap_buffer(slot);
        for (Scratch* memory : {&slot.scratch, &slot.heap_paths}) {
            if (memory->bytes != nullptr) sys(SYS_munmap, memory->bytes, memory->size);
            *memory = {};
        }
    });
    if (is_in_use) return false;
    if (&connection == &launcher) unmap_inherited_buffers();
    ProcessState& process = *connection.process;
    for (ThreadSlot* group : process.groups)
        if (group != nullptr) sys(SYS_munmap, group, kSlotsInGroup * sizeof(ThreadSlot));
    sys(SYS_munmap, &process, sizeof process);
    return true;
}

int tid_in_c_library() {
    if (robust_list_offset == 0) return 0;
    return load<int>(reinterpret_cast<void*>(thread_pointer() + robust_list_offset - kFromTidToRobustList));
}

bool in_vfork_child() { return launcher.process->key != 0 && sys(SYS_getpid) != launcher.process->pid; }

uint64_t new_fork_token() {
    static std::atomic<uint32_t> forks;
    fork_token = uint64_t{launcher.process->key} << 32 | (forks.fetch_add(1) + 1);
    return fork_token;
}

}  // namespace luge::runtime

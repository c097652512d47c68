#include "runtime/thread.h"

#include <sys/prctl.h>
#include <sys/stat.h>

#include "runtime/bytes.h"
#include "runtime/channel.h"
#include "runtime/loader.h"
#include "runtime/ring.h"

namespace luge::runtime {
namespace {

constexpr size_t kSlotsInGroup = 512;
constexpr size_t kSlotGroups = 8192;  // room for as many threads as Linux has ids

// Wiped by fork.
struct ProcessState {
    std::atomic<bool> attach_lock;
    std::atomic<bool> code_lock;
    uint32_t key;  // 0 until the recorder has been told of this process
    int pid;
    ThreadSlot* first_slot;
    ThreadSlot* groups[kSlotGroups];  // by the index of the area, so that a reused area is mapped once
};

ProcessState* process;
uint32_t forking_process_key;  // survives fork
uintptr_t robust_list_offset;  // from the thread pointer; 0 if the kernel has no such lists
constinit ThreadSlot no_slot{};
__thread uint64_t fork_token;

uint8_t* map_wiped_by_fork(size_t size) {
    uint8_t* memory = map_private(size);
    return memory != nullptr && sys(SYS_madvise, memory, size, MADV_WIPEONFORK) == 0 ? memory : nullptr;
}

// The next offer, which another thread may yet take first.
bool wait_for_offer(channel::AreaOffer& offer, uint32_t& number) {
    for (;;) {
        number = lobby->offers_taken.load();
        uint32_t made = control->offers_made.load(std::memory_order_acquire);
        if (uint32_t left = made - number; left != 0 && left <= channel::kOfferSlots) {
            offer = control->offers[number % channel::kOfferSlots];
            return true;
        }
        if (control->out_of_areas.load() != 0 || !recorder_is_alive()) return false;
        wake_recorder();
        wait_while_equal(control->offers_made, made);
    }
}

bool take_offer(uint32_t number) {
    if (uint32_t expected = number; !lobby->offers_taken.compare_exchange_strong(expected, number + 1))
        return false;
    if (control->offers_made.load() - number <= 4) wake_recorder();
    return true;
}

ThreadSlot* slot_with_area(channel::AreaOffer offer) {
    Locked locked(process->attach_lock);
    ThreadSlot*& group = process->groups[offer.index / kSlotsInGroup % kSlotGroups];
    if (group == nullptr)
        group = reinterpret_cast<ThreadSlot*>(map_wiped_by_fork(kSlotsInGroup * sizeof(ThreadSlot)));
    if (group == nullptr) return nullptr;
    ThreadSlot& slot = group[offer.index % kSlotsInGroup];
    if (slot.area == nullptr)
        slot.area =
            map_channel(offer.page, channel::area_size(control->area_segments), PROT_READ | PROT_WRITE);
    return slot.area != nullptr ? &slot : nullptr;
}

// After the program has overwritten the count, an offer may be taken a second time. The life sign shows that
// to another process, and the slot shows it to this one even if the sign is overwritten too.
bool claim(ThreadSlot& slot, uint32_t offer_number, int tid) {
    Locked locked(process->attach_lock);
    uint32_t nobody = 0;
    if (slot.claimed_offer == offer_number + 1 || slot.header().position.load().started != 0 ||
        !slot.header().thread.owner.compare_exchange_strong(nobody, tid))
        return false;
    slot.claimed_offer = offer_number + 1;
    return true;
}

ThreadSlot* claim_area(int tid) {
    channel::AreaOffer offer{};
    for (uint32_t number = 0; wait_for_offer(offer, number);) {
        const bool is_withdrawn = offer.page == 0;
        // Mapped first, or a process without address space would use up an offer for each of its events.
        ThreadSlot* slot = is_withdrawn ? nullptr : slot_with_area(offer);
        if (slot == nullptr && !is_withdrawn) return nullptr;
        if (take_offer(number) && slot != nullptr && claim(*slot, number, tid)) return slot;
    }
    return nullptr;
}

// Puts the area's life sign on the thread's robust list, as locking a robust mutex would.
void show_life(ThreadSlot& slot) {
    if (robust_list_offset == 0) return;
    auto* head = reinterpret_cast<robust_list_head*>(thread_pointer() + robust_list_offset);
    // The kernel forgets the list in the child of a raw fork.
    sys(SYS_set_robust_list, head, sizeof *head);
    channel::LifeSign& sign = slot.header().thread;
    sign.next = head->list.next;
    sign.previous = head;
    // glibc links its mutexes both ways, and marks some of them in the pointer's low bit.
    auto** first = reinterpret_cast<void**>(reinterpret_cast<uintptr_t>(head->list.next) & ~uintptr_t{1});
    first[-1] = static_cast<void*>(&sign.next);
    head->list.next = reinterpret_cast<robust_list*>(&sign.next);
}

uint64_t pid_namespace() {
    static struct stat status;  // kept off the stack; the caller holds the lock
    return sys(SYS_stat, "/proc/self/ns/pid", &status) == 0 ? status.st_ino : 0;
}

void announce_process(ThreadSlot& slot, int pid) {
    Locked locked(process->attach_lock);
    if (process->key != 0) return;
    process->key = lobby->process_keys.fetch_add(1) + 1;
    process->pid = pid;
    channel::ProcessStart start{.key = process->key,
                                .parent_key = forking_process_key,
                                .pid = pid,
                                .parent_pid = static_cast<int>(sys(SYS_getppid)),
                                .pid_namespace = pid_namespace()};
    send(slot, channel::MessageType::kProcessStart, start);
    if (forking_process_key == 0) process->first_slot = &slot;
    forking_process_key = process->key;
}

void announce_thread(ThreadSlot& slot, int tid) {
    channel::ThreadStart start{.process_key = process->key, .tid = tid, .handle = thread_pointer()};
    bool on_main_stack = reinterpret_cast<uintptr_t>(&start) > thread_pointer();
    start.stack_top = on_main_stack ? reinterpret_cast<uintptr_t>(loader.initial_stack) : thread_pointer();
    start.fork_token = fork_token;
    sys(SYS_prctl, PR_GET_NAME, start.name);
    send(slot, channel::MessageType::kThreadStart, start);
}

ThreadSlot* attach() {
    int pid = static_cast<int>(sys(SYS_getpid));
    int tid = static_cast<int>(sys(SYS_gettid));
    if (process->key != 0 && pid != process->pid) return nullptr;
    // The loader initialises the first thread's variables after the runtime has booted on it.
    if (tid == pid && process->first_slot != nullptr) return process->first_slot;

    ThreadSlot* slot = claim_area(tid);
    if (slot == nullptr) return nullptr;
    show_life(*slot);
    start_ring(*slot);
    announce_process(*slot, pid);
    announce_thread(*slot, tid);
    return slot;
}

}  // namespace

__thread ThreadSlot* luge_thread_slot = &no_slot;

bool start_threads() {
    luge_thread_slot = &no_slot;
    uintptr_t head = 0;
    size_t size = 0;
    if (sys(SYS_get_robust_list, 0, &head, &size) == 0 && head != 0)
        robust_list_offset = head - thread_pointer();
    process = reinterpret_cast<ProcessState*>(map_wiped_by_fork(sizeof(ProcessState)));
    return process != nullptr;
}

ThreadSlot* attached_slot() {
    if (luge_thread_slot->position != nullptr) return luge_thread_slot;
    ThreadSlot* slot = attach();
    if (slot != nullptr) luge_thread_slot = slot;
    return slot;
}

bool in_vfork_child() { return process->key != 0 && sys(SYS_getpid) != process->pid; }

uint64_t new_fork_token() {
    static std::atomic<uint32_t> forks;
    fork_token = uint64_t{process->key} << 32 | (forks.fetch_add(1) + 1);
    return fork_token;
}

std::atomic<bool>& code_lock() { return process->code_lock; }

}  // namespace luge::runtime

#include "runtime/sandbox/foreign_threads.h"

#include <asm/prctl.h>

#include <algorithm>

#include "runtime/bytes.h"
#include "runtime/calls/captured_calls.h"
#include "runtime/demotion.h"
#include "runtime/listeners.h"
#include "runtime/locks.h"
#include "runtime/modules.h"
#include "runtime/sandbox/filters.h"

// guard.S reads these tables. It indexes luge_may_be_foreign by the second byte of the thread pointer.
extern "C" {
std::atomic<luge::runtime::Foreign> luge_may_be_foreign[256];
uintptr_t luge_routines_behind_guard[luge::channel::kRoutines];
}

namespace luge::runtime {
namespace {

constexpr size_t kMostPointers = 512;
constexpr size_t kMostBorrowers = 256;

// The foreign pointers, which change under the control lock. A pointer stays for good unless its last user is
// known to be gone.
struct {
    std::atomic<uintptr_t> pointer;
    std::atomic<uint32_t> users;
} foreign[kMostPointers];
std::atomic<size_t> listed_pointers;
std::atomic<bool> has_unlisted_pointers;
size_t bytes_below_pointer;  // that the runtime uses

struct Borrower {
    int tid;  // 0 in an unused entry
    uintptr_t pointer;
    uint8_t* mapping;  // null if the storage is the thread's former own
    const ThreadSlot* slot;

    // A fork leaves slots empty.
    bool is_gone() const {
        const ThreadSlot* own = slot;
        return own != nullptr && (own->buffer == nullptr ||
                                  (own->header().thread.owner.load() & FUTEX_TID_MASK) != uint32_t(tid));
    }
};
Borrower borrowers[kMostBorrowers];  // under Locks::borrowers
size_t listed_borrowers;
constinit __thread uintptr_t lent_in_place_of = 0;
constinit __thread bool is_lent = false;

std::atomic<Foreign>& class_of_similar(uintptr_t pointer) { return luge_may_be_foreign[pointer >> 8 & 0xff]; }

// Whether the pointer may be foreign to the calling thread. guard.S makes the same test.
bool may_be_foreign(uintptr_t pointer) {
    const Foreign worst = class_of_similar(pointer).load();
    return worst == Foreign::kToAll || (worst == Foreign::kToMarked && read_spare_register() != 0);
}

auto* entry_of(uintptr_t pointer) {
    auto* end = foreign + listed_pointers.load();
    auto* entry = std::find_if(foreign, end, [&](const auto& other) {
        return other.users.load() != 0 && other.pointer.load() == pointer;
    });
    return entry != end ? entry : nullptr;
}

bool get_pointer(uintptr_t& pointer) {
    if (!loader.has_fsgsbase) return sys(SYS_arch_prctl, ARCH_GET_FS, &pointer) == 0;
    pointer = read_thread_register();
    return true;
}

void set_pointer(uintptr_t pointer) {
    if (loader.has_fsgsbase)
        write_thread_register(pointer);
    else
        sys(SYS_arch_prctl, ARCH_SET_FS, pointer);
}

// The thread's entry, or else an unused one, or null.
Borrower* find_borrower(int tid) {
    Borrower* unused = nullptr;
    for (Borrower* borrower = borrowers; borrower < borrowers + listed_borrowers; borrower++) {
        if (borrower->is_gone()) {
            if (borrower->mapping != nullptr)
                sys(SYS_munmap, borrower->mapping, bytes_below_pointer + kPageSize);
            *borrower = {};
        }
        if (borrower->tid == tid) return borrower;
        if (borrower->tid == 0) unused = borrower;
    }
    return unused != nullptr || listed_borrowers == kMostBorrowers ? unused : &borrowers[listed_borrowers++];
}

// Maps thread-local storage, with as much of the C library's thread descriptor as the runtime uses.
bool make_storage(Borrower& borrower, int tid) {
    uint8_t* mapping = map_private(bytes_below_pointer + kPageSize);
    if (mapping == nullptr) return false;
    uint8_t* descriptor = mapping + bytes_below_pointer;
    store(descriptor, descriptor);
    if (robust_list_offset != 0) {
        auto* head = reinterpret_cast<robust_list_head*>(descriptor + robust_list_offset);
        head->list.next = &head->list;
        head->futex_offset = -static_cast<long>(offsetof(channel::RobustFutex, next));
    }
    borrower = {.tid = tid, .pointer = reinterpret_cast<uintptr_t>(descriptor), .mapping = mapping};
    return true;
}

// The robust futex of the slot's buffer tells when the thread is gone.
void note_slot(Borrower& borrower) {
    const ThreadSlot* slot = connection_at(0) != nullptr ? acquire_slot(launcher) : nullptr;
    const Locked locked(locks().borrowers);
    borrower.slot = slot;
}

// Not inlined, so that no address in the storage is computed before the thread pointer is set.
[[gnu::noinline]] void start_using(Borrower& borrower) {
    prepare_borrowed_storage();
    note_slot(borrower);
}

bool borrow_storage() {
    const int tid = static_cast<int>(sys(SYS_gettid));
    // A known borrower is found without the lock, which a child that is killed would hold for good.
    for (const Borrower* known = borrowers; known < borrowers + listed_borrowers; known++) {
        if (known->tid != tid || known->is_gone()) continue;
        set_pointer(known->pointer);
        return true;
    }
    locks().borrowers.lock();
    Borrower* borrower = find_borrower(tid);
    const bool is_new = borrower != nullptr && borrower->tid == 0;
    const bool has_storage = borrower != nullptr && (!is_new || make_storage(*borrower, tid));
    locks().borrowers.unlock();
    if (!has_storage) return false;
    set_pointer(borrower->pointer);
    if (is_new) start_using(*borrower);
    return true;
}

// Not inlined, so that its thread-local variables are addressed by the borrowed thread pointer.
[[gnu::noinline]] void run_borrowing(void (*action)(SavedRegisters&), SavedRegisters& registers,
                                     uintptr_t pointer) {
    lent_in_place_of = pointer;
    is_lent = true;
    action(registers);
    is_lent = false;
}

void measure_storage() {
    const auto of_runtime =
        static_cast<intptr_t>(reinterpret_cast<uintptr_t>(luge_thread_slots) - thread_pointer());
    // The runtime's variables take less than a page.
    bytes_below_pointer =
        whole_pages(-std::min({of_runtime, offset_of_errno(), loader.rseq_offset})) + kPageSize;
}

}  // namespace

std::atomic<bool> has_foreign_pointers;

bool add_foreign_pointer(uintptr_t pointer, Foreign whom) {
    const Locked locked(locks().control);
    if (!has_foreign_pointers.load() && !can_change_code() &&
        !(routines_are_relayed() && demotions_are_suspended()))
        return false;
    auto* entry = entry_of(pointer);
    if (entry == nullptr)
        entry = std::find_if(foreign, std::end(foreign),
                             [](const auto& other) { return other.users.load() == 0; });
    if (entry != std::end(foreign)) {
        entry->pointer.store(pointer);
        entry->users.fetch_add(1);
        listed_pointers.store(std::max<size_t>(listed_pointers.load(), entry + 1 - foreign));
    } else {
        has_unlisted_pointers.store(true);
    }
    // Other pointers share the element, so it must keep the widest of their classes.
    if (std::atomic<Foreign>& shared = class_of_similar(pointer); shared.load() != Foreign::kToAll)
        shared.store(whom);
    if (has_foreign_pointers.load()) return true;
    measure_storage();
    has_foreign_pointers.store(true);
    update_routines();
    suspend_demotions();
    return true;
}

void remove_foreign_pointer(uintptr_t pointer) {
    const Locked locked(locks().control);
    if (auto* entry = entry_of(pointer)) entry->users.fetch_sub(1);
    if (has_unlisted_pointers.load() ||
        std::ranges::any_of(foreign, [](const auto& entry) { return entry.users.load() != 0; }))
        return;
    has_foreign_pointers.store(false);
    for (std::atomic<Foreign>& worst : luge_may_be_foreign) worst.store(Foreign::kToNone);
    update_routines();
    resume_demotions();
}

void remember_own_storage() {
    const int tid = static_cast<int>(sys(SYS_gettid));
    locks().borrowers.lock();
    Borrower* borrower = find_borrower(tid);
    const bool is_new = borrower != nullptr && borrower->tid == 0;
    if (is_new) *borrower = {.tid = tid, .pointer = thread_pointer()};
    locks().borrowers.unlock();
    if (is_new) note_slot(*borrower);
}

void forget_foreign_threads() {
    while (listed_borrowers > 0) borrowers[--listed_borrowers] = {};
}

bool surely_has_own_storage() {
    if (!has_foreign_pointers.load()) return true;
    if (!loader.has_fsgsbase) return false;
    const uintptr_t pointer = read_thread_register();
    return !may_be_foreign(pointer) || (entry_of(pointer) == nullptr && !has_unlisted_pointers.load());
}

// A handler must not run with the borrowed pointer.
bool can_borrow_storage() {
    return SignalsBlocked::is_possible() && is_allowed(SYS_gettid) &&
           (loader.has_fsgsbase || is_allowed(SYS_arch_prctl, ARCH_SET_FS, &borrowers));
}

bool is_borrowing() { return is_lent; }

uintptr_t programs_pointer() { return is_lent ? lent_in_place_of : thread_pointer(); }

void with_usable_storage(void (*action)(SavedRegisters&), SavedRegisters& registers) {
    if (uintptr_t pointer = 0; get_pointer(pointer)) {
        const bool is_foreign = may_be_foreign(pointer) && entry_of(pointer) != nullptr;
        if (!is_foreign && !(may_be_foreign(pointer) && has_unlisted_pointers.load()))
            return action(registers);
        // An adapter would go on with the foreign pointer.
        if (registers.kind == static_cast<uint64_t>(channel::Probe::kHook) &&
            channel::is_wrapper_hook(static_cast<uint32_t>(registers.payload) / 2))
            return;
        if (is_foreign && can_borrow_storage()) {
            const SignalsBlocked blocked;
            if (borrow_storage()) {
                run_borrowing(action, registers, pointer);
                return set_pointer(pointer);
            }
        }
    }
    if (connection_at(0) != nullptr) launcher.shared_state->lost_events.fetch_add(1);
}

void guard(Routines& routines) {
    for (unsigned kind = 0; kind < channel::kRoutines; kind++) {
        uintptr_t& routine = routines.by_probe[kind];
        if (routine == luge_idle_routines[kind] || routine == luge_slow_routines[kind]) continue;
        luge_routines_behind_guard[kind] = routine;
        routine = loader.has_fsgsbase ? luge_guarded_routines[kind] : luge_slow_routines[kind];
    }
}

}  // namespace luge::runtime

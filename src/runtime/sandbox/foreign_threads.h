// A thread pointer is *foreign* if the program has made it up itself, for `clone` or `arch_prctl`. What lies
// around it is not the runtime's thread-local storage, and must be neither read nor written. A pointer that a
// child of `clone` shares with its parent while both run is foreign too.
//
// While any pointer is foreign, demotions are undone, since counting code cannot check the pointer, and the
// probes pass through x86_64/guard.S. A thread with a foreign pointer takes the slow path, where it *borrows*
// thread-local storage that the runtime can use.
#pragma once

#include "runtime/stubs.h"
#include "runtime/system.h"

namespace luge::runtime {

extern std::atomic<bool> has_foreign_pointers;

// To which threads a pointer is foreign. A child that shares its parent's pointer is marked in a spare
// register, so that the parent stays fast.
enum class Foreign : uint8_t { kToNone, kToMarked, kToAll };

// Signals must be blocked to add or remove a pointer, and to remember storage. Adding returns false if the
// probes cannot be changed.
bool add_foreign_pointer(uintptr_t pointer, Foreign whom = Foreign::kToAll);
void remove_foreign_pointer(uintptr_t pointer);
// The calling thread is about to change or share its thread pointer. From then on it borrows its present
// storage.
void remember_own_storage();
// Call it when Luge detaches.
void forget_foreign_threads();

// Makes no system call, and so may be false in doubt.
bool surely_has_own_storage();
// Whether the thread's filters allow the system calls that borrowing needs.
bool can_borrow_storage();
bool is_borrowing();
// The thread pointer that the program has set, also while the thread borrows another.
uintptr_t programs_pointer();
// Calls `action` with storage that the runtime can use, or else counts an event as lost.
void with_usable_storage(void (*action)(SavedRegisters&), SavedRegisters& registers);
// Puts the routines that use thread-local storage behind the guard. The caller holds the code lock.
void guard(Routines& routines);

}  // namespace luge::runtime

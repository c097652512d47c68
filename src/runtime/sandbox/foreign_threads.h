// A thread pointer is *foreign* if the program has made it up itself, for `clone` or `arch_prctl`. What lies
// around it is not the runtime's thread-local storage, and must be neither read nor written. So is one
// that a child of `clone` shares with its parent while both run.
//
// While there is one, demotions are undone, since counting code cannot tell, and the probes pass a guard. A
// thread with such a pointer takes the slow path, where it borrows a sound one.
#pragma once

#include "runtime/stubs.h"
#include "runtime/system.h"

namespace luge::runtime {

extern std::atomic<bool> has_foreign_pointers;

// A child that shares its parent's pointer is marked in a spare register, so that the parent stays fast.
enum class Foreign : uint8_t { kToNone, kToMarked, kToAll };

// Signals must be blocked for these three. The first returns false if the probes cannot be told.
bool add_foreign_pointer(uintptr_t pointer, Foreign whom = Foreign::kToAll);
void remove_foreign_pointer(uintptr_t pointer);
// The calling thread is about to leave its storage, and will borrow that.
void remember_own_storage();
// When Luge detaches.
void forget_foreign_threads();

// Makes no system call, and so may be false in doubt.
bool surely_has_own_storage();
// Whether the thread's filters leave it a way.
bool can_borrow_storage();
bool is_borrowing();
// The one that the program has, also while the thread borrows another.
uintptr_t programs_pointer();
// Calls `action` with storage that the runtime can use, or else counts an event as lost.
void with_sound_storage(void (*action)(SavedRegisters&), SavedRegisters& registers);
// Puts those that use thread-local storage behind the guard. The caller holds the code lock.
void guard(Routines& routines);

}  // namespace luge::runtime

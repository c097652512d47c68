// Looks into the C library's locks and threads, whose layout has not changed since glibc 2.25.
//
// The lock that a program is about to take is read directly, as the library is about to do.
#pragma once

#include <pthread.h>

#include "runtime/safe_read.h"
#include "runtime/thread.h"

namespace luge::runtime {

template <typename T>
const volatile T& object_at(uintptr_t address) {
    return *reinterpret_cast<const volatile T*>(address);
}

inline int own_id(const ThreadSlot* slot) {
    return slot->position != nullptr ? static_cast<int>(slot->header().thread.owner.load() & FUTEX_TID_MASK)
                                     : 0;
}

inline bool mutex_is_held(uintptr_t mutex) { return object_at<pthread_mutex_t>(mutex).__data.__lock != 0; }
inline int mutex_holder(uintptr_t mutex) { return object_at<pthread_mutex_t>(mutex).__data.__owner; }

// The count of readers lies above three flags.
inline constexpr unsigned kWriteLocked = 2;
inline constexpr unsigned kOneReader = 8;

inline bool has_writer(uintptr_t lock) {
    return (object_at<pthread_rwlock_t>(lock).__data.__readers & kWriteLocked) != 0;
}
inline bool has_readers(uintptr_t lock) {
    return object_at<pthread_rwlock_t>(lock).__data.__readers >= kOneReader;
}
inline int writer_of(uintptr_t lock) { return object_at<pthread_rwlock_t>(lock).__data.__cur_writer; }

inline bool semaphore_is_empty(uintptr_t semaphore) { return object_at<uint32_t>(semaphore) == 0; }

// The id of the thread with that handle, or 0. A thread's block starts with its own address, and has the id
// just before the list of its robust mutexes.
inline int thread_id_of(uintptr_t handle) {
    constexpr uintptr_t kBeforeRobustList = 16;
    if (robust_list_offset == 0 || value_at<uintptr_t>(handle) != handle) return 0;
    const uintptr_t offset = robust_list_offset - kBeforeRobustList;
    return object_at<int>(thread_pointer() + offset) == own_id(luge_thread_slots[0])
               ? value_at<int>(handle + offset)
               : 0;
}

// Also for a thread that has ended.
inline int id_of_joined(uintptr_t handle) {
    if (const int tid = thread_id_of(handle); tid != 0 || value_at<uintptr_t>(handle) != handle) return tid;
    return value_at<int>(handle + reinterpret_cast<uintptr_t>(&announced_tid) - thread_pointer());
}

// The lock of a stream is followed by a count and its holder's handle. Other locks have none.
inline int stream_holder(uintptr_t lock) { return thread_id_of(value_at<uintptr_t>(lock + 8)); }

}  // namespace luge::runtime

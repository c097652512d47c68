// What the runtime needs of the processor: system calls, the clock, the thread pointer and saved registers.
#pragma once

#include <linux/audit.h>

#include <atomic>
#include <cstdint>

struct seccomp_data;

namespace luge::runtime {

// Returns the result, or the negated error number.
inline long raw_syscall(long number, long a = 0, long b = 0, long c = 0, long d = 0, long e = 0, long f = 0) {
    register long r10 asm("r10") = d;
    register long r8 asm("r8") = e;
    register long r9 asm("r9") = f;
    asm volatile("syscall"
                 : "+a"(number)
                 : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                 : "rcx", "r11", "memory");
    return number;
}

inline constexpr uint32_t kAuditArchitecture = AUDIT_ARCH_X86_64;

// Set once some thread would fault on reading the cycle counter; see sandbox/fallback_clock.h.
[[gnu::visibility("hidden")]] extern std::atomic<bool> cycle_counter_is_forbidden;
uint64_t ticks_without_cycle_counter();

inline uint64_t read_cycle_counter() {
    return cycle_counter_is_forbidden.load(std::memory_order_acquire) ? ticks_without_cycle_counter()
                                                                      : __builtin_ia32_rdtsc();
}

inline void relax() { __builtin_ia32_pause(); }

// Returns when the byte is in this core's cache, and its page in the TLB.
inline void fetch_for_writing(const void* byte) {
    asm volatile("prefetchw (%0); testb $0, (%0); lfence" : : "r"(byte) : "cc", "memory");
}

// With glibc, this is also the thread's pthread_t, and lies at the top of any stack but the main one.
inline uintptr_t thread_pointer() {
    uintptr_t pointer = 0;
    asm("mov %%fs:0, %0" : "=r"(pointer));
    return pointer;
}

// The thread pointer's register, which the kernel lets programs use since Linux 5.9.
inline uintptr_t read_thread_register() {
    uintptr_t pointer = 0;
    asm volatile("rdfsbase %0" : "=r"(pointer));
    return pointer;
}
inline void write_thread_register(uintptr_t pointer) {
    asm volatile("wrfsbase %0" : : "r"(pointer) : "memory");
}

// The base of %gs, which a child inherits and the C library leaves at 0.
inline uintptr_t read_spare_register() {
    uintptr_t value = 0;
    asm volatile("rdgsbase %0" : "=r"(value));
    return value;
}
inline void write_spare_register(uintptr_t value) { asm volatile("wrgsbase %0" : : "r"(value) : "memory"); }

// A compare-and-swap that a signal cannot split, though another thread can. It costs far less without a lock.
inline bool compare_and_swap_in_thread(void* word, uint64_t& expected, uint64_t desired) {
    bool swapped = false;
    asm volatile("cmpxchg %3, %1"
                 : "=@ccz"(swapped), "+m"(*static_cast<uint64_t*>(word)), "+a"(expected)
                 : "r"(desired)
                 : "memory");
    return swapped;
}

// The stack as probes.S leaves it for the slow path. What is changed here is changed in the program.
struct SavedRegisters {
    // As in probes.S: added to the `kind` of a probe that has written its record.
    static constexpr uint64_t kRecorded = 16;
    static constexpr uint64_t kStandsIn = 0;  // real flags always have a bit set

    union {
        uint64_t rbx;
        uintptr_t stand_in_stack;  // if `flags` is kStandsIn
    };
    uint64_t r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax, flags;
    uint64_t kind;          // the routine's number, perhaps plus kRecorded
    uint64_t stub_address;  // where the routine returns to
    uint64_t payload;
    uint8_t red_zone[128];

    bool has_recorded() const { return (kind & kRecorded) != 0; }
    // The program's stack pointer at the probe.
    uintptr_t stack() const {
        return flags == kStandsIn ? stand_in_stack : reinterpret_cast<uintptr_t>(this + 1);
    }
    // Sets stack() for registers that the runtime has made up, and that so do not lie where a probe would
    // have saved them.
    void stand_in_for(uintptr_t stack) {
        flags = kStandsIn;
        stand_in_stack = stack;
    }
    // Only at a function's entry.
    uintptr_t return_address() const { return *reinterpret_cast<const uintptr_t*>(stack()); }
    uint64_t& argument(unsigned index) {
        static constexpr uint64_t SavedRegisters::*kInOrder[] = {&SavedRegisters::rdi, &SavedRegisters::rsi,
                                                                 &SavedRegisters::rdx, &SavedRegisters::rcx,
                                                                 &SavedRegisters::r8,  &SavedRegisters::r9};
        return this->*kInOrder[index];
    }
    // Only at a function's entry: has another function run instead, with the same arguments and caller.
    template <typename Function>
    void go_to(Function* function) {
        stub_address = reinterpret_cast<uintptr_t>(function);
    }
    // Only at a function's exit.
    int result() const { return static_cast<int>(rax); }
};

// The low half of a vector register. The runtime leaves those alone, so it still has the program's value.
inline uint64_t real_argument(unsigned index) {
    uint64_t bits = 0;
    asm volatile(".irp n, 0, 1, 2, 3, 4, 5, 6, 7\n cmp $\\n, %1\n jne 1f\n movq %%xmm\\n, %0\n1:\n.endr"
                 : "+r"(bits)
                 : "r"(index)
                 : "cc");
    return bits;
}

// One of the two words of the `long double` that a function returns. Saving the state changes nothing in it.
[[gnu::noinline]] inline uint64_t wide_result(unsigned word) {
    constexpr unsigned kTopOfStack = 4;
    alignas(16) uint64_t state[64];
    asm volatile("fxsave64 %0" : "=m"(state));
    return state[kTopOfStack + word % 2];
}

// Keeps a function's floating-point arguments across a call of code that is not the runtime's.
class VectorRegistersKept {
public:
    VectorRegistersKept() { asm volatile("fxsave64 %0" : "=m"(state_)); }
    VectorRegistersKept(const VectorRegistersKept&) = delete;
    VectorRegistersKept& operator=(const VectorRegistersKept&) = delete;
    ~VectorRegistersKept() { asm volatile("fxrstor64 %0" : : "m"(state_)); }

private:
    alignas(16) uint8_t state_[512];
};

// What probes.S calls; see slow_probe.cpp.
extern "C" void luge_on_slow_probe(SavedRegisters& registers);

struct ThreadSlot;

// From probes.S.
extern "C" {
// Returns false if the slot's segment has no room.
[[gnu::visibility("hidden")]] bool luge_write_label_use(ThreadSlot* slot, uint32_t payload);
// Returns false if the slot's segment has no room for the message. The size is that of the body, in whole
// records, and not 0.
[[gnu::visibility("hidden")]] bool luge_write_message(ThreadSlot* slot, uint32_t payload, const void* body,
                                                      uint32_t size);
// Tables of one routine for each number in channel/probe.h.
[[gnu::visibility("hidden")]] extern const uintptr_t luge_fast_routines[];
[[gnu::visibility("hidden")]] extern const uintptr_t luge_gated_routines[];
[[gnu::visibility("hidden")]] extern const uintptr_t luge_slow_routines[];
[[gnu::visibility("hidden")]] extern const uintptr_t luge_idle_routines[];
[[gnu::visibility("hidden")]] extern const uintptr_t luge_guarded_routines[];
[[gnu::visibility("hidden")]] extern const uintptr_t luge_relayed_routines[];
// From system_call.S.
[[gnu::visibility("hidden")]] long luge_make_system_call(const seccomp_data* call);
[[gnu::visibility("hidden")]] extern const char luge_after_system_call[];
// From the thread pointer to the `rseq_cs` field of the thread's rseq area.
[[gnu::visibility("hidden")]] extern intptr_t luge_rseq_cs_offset;
}

// Faster than copy_bytes() from some hundred bytes on.
inline void copy_many_bytes(void* to, const void* from, size_t size) {
    asm volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
}

}  // namespace luge::runtime

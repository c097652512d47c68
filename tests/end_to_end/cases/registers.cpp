// case: Every general register, flag and vector register survives each kind of entry and exit: in a thread's first call, while timed, and once demoted.
// flags: -pthread
// needs: xsave
// record: --skip run_trial
// calls: returns=1281024 jumps=320256 jumps_indirectly=320256 starts_with_call=320256
// paths-all: *jumps;returns=320256 *jumps_indirectly;returns=320256 *starts_with_call;returns=320256
// also: no-rseq
#include "assembly.h"
#include "case.h"

#include <cpuid.h>
#include <cstdint>
#include <random>
#include <vector>

// The assembly below knows this layout.
struct alignas(64) Trial {
    unsigned char vectors_in[4096], vectors_out[4096];  // XSAVE areas
    uint64_t in[16], out[16];                           // fifteen registers, then the flags
    void (*subject)();
};

// The subjects change nothing, so whatever differs after them is a probe's doing.
extern "C" void returns(), jumps(), jumps_indirectly(), starts_with_call();
// Loads the state, calls the subject 64 times and stores the state.
extern "C" void* run_trial(void* trial);
__asm__(R"(
function returns
    .rept 4
    xchg %rbx, %rcx
    .endr
    ret
end_function returns

function jumps
    .rept 4
    xchg %rdx, %rsi
    .endr
    jmp returns
end_function jumps

function jumps_indirectly
    .rept 4
    xchg %r8, %r9
    .endr
    jmp *target(%rip)
end_function jumps_indirectly

function starts_with_call
    call returns
    .rept 4
    xchg %r10, %r11
    .endr
    ret
end_function starts_with_call

.pushsection .data
target: .quad returns
.popsection

function run_trial
    .irp register, rbp, rbx, r12, r13, r14, r15, rdi
    push %\register
    .endr
    pushq 8448(%rdi)
    mov $0xe7, %eax
    xor %edx, %edx
    xrstor (%rdi)
    .set slot, 15
    .rept 16
    pushq 8192 + 8 * slot(%rdi)
    .set slot, slot - 1
    .endr
    .irp register, rax, rbx, rcx, rdx, rsi, rdi, rbp, r8, r9, r10, r11, r12, r13, r14, r15
    pop %\register
    .endr
    popfq
    .rept 64
    call *(%rsp)
    .endr
    pushfq
    cld
    .irp register, r15, r14, r13, r12, r11, r10, r9, r8, rbp, rdi, rsi, rdx, rcx, rbx, rax
    push %\register
    .endr
    mov 17 * 8(%rsp), %rdi
    .set slot, 0
    .rept 16
    popq 8320 + 8 * slot(%rdi)
    .set slot, slot + 1
    .endr
    mov $0xe7, %eax
    xor %edx, %edx
    xsave 4096(%rdi)
    .irp register, rax, rdi, r15, r14, r13, r12, rbx, rbp
    pop %\register
    .endr
    ret
end_function run_trial
)");

constexpr uint64_t kFlags = 0xcd5;  // carry, parity, adjust, zero, sign, direction, overflow
struct Part {
    unsigned bit, offset, size;
};
static Trial trial;

// The vector and mask registers that this machine has, by their place in an XSAVE area.
static std::vector<Part> vector_parts() {
    unsigned enabled, unused;
    __asm__("xgetbv" : "=a"(enabled), "=d"(unused) : "c"(0));
    std::vector<Part> parts = {{1, 160, 256}};
    for (unsigned bit : {2, 5, 6, 7}) {
        Part part = {bit};
        __cpuid_count(13, bit, part.size, part.offset, unused, unused);
        if (enabled >> bit & 1) parts.push_back(part);
    }
    return parts;
}

int main() {
    // A test may act on the recorder before it closes the input.
    puts("ready");
    fflush(stdout);
    getchar();

    std::mt19937_64 random;
    __asm__ volatile("xsave %0" : "+m"(trial.vectors_in) : "a"(0xe7), "d"(0));
    const std::vector<Part> parts = vector_parts();
    for (const Part& part : parts) {
        trial.vectors_in[512] |= 1 << part.bit;
        for (unsigned i = 0; i < part.size; i++) trial.vectors_in[part.offset + i] = random();
    }

    long wrong_registers = 0, wrong_vectors = 0;
    for (int round = 0; round < 5004; round++) {
        for (auto subject : {returns, jumps, jumps_indirectly, starts_with_call}) {
            trial.subject = subject;
            for (uint64_t& value : trial.in) value = random();
            trial.in[15] &= kFlags;
            if (round % 1251 == 0)
                pthread_join(start_thread(run_trial, &trial), nullptr);
            else
                run_trial(&trial);
            trial.out[15] &= kFlags;
            wrong_registers += memcmp(trial.in, trial.out, sizeof trial.in) != 0;
            for (const Part& part : parts) {
                wrong_vectors +=
                    memcmp(trial.vectors_in + part.offset, trial.vectors_out + part.offset, part.size) != 0;
            }
        }
    }
    printf("trials with wrong registers or flags: %ld, with wrong vectors: %ld\n", wrong_registers,
           wrong_vectors);
    return wrong_registers || wrong_vectors;
}

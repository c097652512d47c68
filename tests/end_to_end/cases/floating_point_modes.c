// case: Unusual rounding, precision and exception flags in MXCSR and the x87 unit survive calls, a new thread's first among them.
// flags: -pthread
// calls: leaf=2000000
// record: --skip check
// also: no-rseq
#include "case.h"

FN void leaf(void) { sink += 1; }
FN void* check(void* unused) {
    const unsigned mxcsr = 0xffc1;          // flush to zero, round to zero, an invalid operation seen
    const unsigned short control = 0x087f;  // round up, single precision
    __asm__ volatile("ldmxcsr %0; fldcw %1; fnclex" : : "m"(mxcsr), "m"(control));
    for (int i = 0; i < 1000000; i++) {
        leaf();
        unsigned seen_mxcsr;
        unsigned short seen_control, seen_status;
        __asm__ volatile("stmxcsr %0; fnstcw %1; fnstsw %2"
                         : "=m"(seen_mxcsr), "=m"(seen_control), "=m"(seen_status));
        REQUIRE(seen_mxcsr == mxcsr && seen_control == control && (seen_status & 0x38ff) == 0);
    }
    return NULL;
}

int main(void) {
    pthread_join(start_thread(check, NULL), NULL);
    check(NULL);
    printf("%ld\n", sink);
}

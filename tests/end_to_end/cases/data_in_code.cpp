// case: Hand-written assembly keeps a table among its instructions, whose bytes look like returns; they must stay as they are.
// calls: look_up=16 caller=16
// may-skip: look_up
#include "assembly.h"
#include "case.h"

extern "C" long look_up(long index);
__asm__(R"(
function look_up
    lea 1f(%rip), %rax
    movzbl (%rax, %rdi), %eax
    jmp 2f
1:  .byte 0x48, 0x89, 0xf8, 0x48, 0x01, 0xf0, 0xc3, 0x90, 0x90, 0x90, 0x90, 0x90, 0x31, 0xc0, 0xc3, 0xe8
2:  add $1000, %rax
    ret
end_function look_up
)");

FN void caller(long index) { printf("%ld\n", look_up(index)); }

int main() {
    for (int i = 0; i < 16; i++) caller(i);
}

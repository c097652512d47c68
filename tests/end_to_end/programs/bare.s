# A program without a C library, which assembles for 32 bits on a machine that has no 32-bit libraries.
    .globl _start
_start:
    mov $1, %eax
    xor %ebx, %ebx
    int $0x80

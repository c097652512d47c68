# Stands in for the dynamic loader, and ends with status 0 without looking at LD_PRELOAD.
    .globl _start
_start:
    mov $231, %eax
    xor %edi, %edi
    syscall
    .section .note.GNU-stack, "", @progbits

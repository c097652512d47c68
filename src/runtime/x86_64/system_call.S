// long luge_make_system_call(const seccomp_data* call)
//
// A seccomp filter sees where a call comes from, so under one the runtime makes them all from here.

    .text
    .irp name, luge_make_system_call, luge_after_system_call
    .globl \name
    .hidden \name
    .endr
    .type luge_make_system_call, @function
luge_make_system_call:
    .cfi_startproc
    mov (%rdi), %eax
    mov 24(%rdi), %rsi
    mov 32(%rdi), %rdx
    mov 40(%rdi), %r10
    mov 48(%rdi), %r8
    mov 56(%rdi), %r9
    mov 16(%rdi), %rdi
    syscall
luge_after_system_call:
    ret
    .cfi_endproc
    .size luge_make_system_call, . - luge_make_system_call

    .section .note.GNU-stack, "", @progbits

// Where `luge record --pid` sends a thread, with %rbx at its channel::SavedContext. To an unwinder this is a signal
// frame. Nothing that it calls touches a vector register.

#define SAVED_CONTEXT_SIZE 248
#define RED_ZONE 128
#define TO_STACK (SAVED_CONTEXT_SIZE + RED_ZONE)  // from the SavedContext to the thread's own stack pointer
#define ADDRESS 128                       // offsets in it
#define FLAGS 136
#define REGISTERS %r8, %r9, %r10, %r11, %r12, %r13, %r14, %r15, %rdi, %rsi, %rbp, %rbx, %rdx, %rax, %rcx

    .text
    .globl luge_join_rendezvous
    .type luge_join_rendezvous, @function
luge_join_rendezvous:
    .cfi_startproc simple
    .cfi_signal_frame
    .cfi_def_cfa %rbx, TO_STACK
    .set field, 0
    .irp register, REGISTERS
    .cfi_offset \register, field - TO_STACK
    .set field, field + 8
    .endr
    .cfi_offset %rip, ADDRESS - TO_STACK
    and $-16, %rsp
    cld
    mov %rbx, %rdi
    call luge_on_arrival
    mov %rbx, %rsp
    .cfi_def_cfa_register %rsp
    .irp register, REGISTERS
    pop \register
    .cfi_adjust_cfa_offset -8
    .cfi_same_value \register
    .endr
    push FLAGS - ADDRESS + 8(%rsp)
    .cfi_adjust_cfa_offset 8
    popfq
    .cfi_adjust_cfa_offset -8
    lea 8(%rsp), %rsp
    .cfi_adjust_cfa_offset -8
    ret $TO_STACK - ADDRESS - 8
    .cfi_endproc
    .size luge_join_rendezvous, . - luge_join_rendezvous

    // Calls %rsi with the stack pointer at %rdx.
    .globl luge_call_on_stack
    .hidden luge_call_on_stack
    .type luge_call_on_stack, @function
luge_call_on_stack:
    .cfi_startproc
    push %rbp
    .cfi_adjust_cfa_offset 8
    .cfi_offset %rbp, -16
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    mov %rdx, %rsp
    call *%rsi
    leave
    .cfi_def_cfa %rsp, 8
    ret
    .cfi_endproc
    .size luge_call_on_stack, . - luge_call_on_stack

    .section .note.GNU-stack, "", @progbits

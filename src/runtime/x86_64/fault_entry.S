// The way into and out of the program's handler for a fault. The handler is jumped to, so its stack and the
// number of its callers are what they would be untraced.
#include "runtime/x86_64/fault_entry.h"

#define FIRST_REGISTER 40  // offsets in ucontext_t
#define STACK_POINTER 160

    .text
    .globl luge_fault_entries
    .hidden luge_fault_entries
    .type luge_fault_entries, @function
    .balign LUGE_FAULT_ENTRY_SIZE
luge_fault_entries:
    .cfi_startproc
    .set index, 0
    .rept LUGE_FAULT_ENTRIES
    mov $index, %cl
    jmp 1f
    .balign LUGE_FAULT_ENTRY_SIZE, 0xcc
    .set index, index + 1
    .endr
1:  movzbl %cl, %ecx
    mov %rsp, %r8
    .irp register, %rdi, %rsi, %rdx
    push \register
    .cfi_adjust_cfa_offset 8
    .endr
    call luge_before_fault
    .irp register, %rdx, %rsi, %rdi
    pop \register
    .cfi_adjust_cfa_offset -8
    .endr
    mov %rax, %rcx
    xor %eax, %eax
    jrcxz 2f
    jmp *%rcx
2:  ret
    .cfi_endproc
    .size luge_fault_entries, . - luge_fault_entries

// To an unwinder this is the signal frame. The stack pointer is at the context.
    .globl luge_fault_return
    .hidden luge_fault_return
    .type luge_fault_return, @function
    .cfi_startproc simple
    .cfi_signal_frame
    // DW_CFA_def_cfa_expression: DW_OP_breg7, DW_OP_deref
    .cfi_escape 0x0f, 4, 0x77, STACK_POINTER & 0x7f | 0x80, STACK_POINTER >> 7, 0x06
    .set field, FIRST_REGISTER
    .irp column, 8, 9, 10, 11, 12, 13, 14, 15, 5, 4, 6, 3, 1, 0, 2, 7, 16
    .cfi_escape 0x10, \column, 3, 0x77, field & 0x7f | 0x80, field >> 7  // DW_CFA_expression: DW_OP_breg7
    .set field, field + 8
    .endr
    nop                                // unwinders look at the byte before a return address
luge_fault_return:
    mov %rsp, %rdi
    call luge_after_fault
    jmp *%rax
    .cfi_endproc
    .size luge_fault_return, . - luge_fault_return

    .section .note.GNU-stack, "", @progbits

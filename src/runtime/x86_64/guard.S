// The routines for a process in which some thread pointer is foreign; see sandbox/foreign_threads.h. They
// touch no thread-local storage, and send a thread that may have such a pointer to the slow path.

.macro leave_for table, index
    .cfi_remember_state
    pop %rcx
    .cfi_adjust_cfa_offset -8
    pop %rax
    .cfi_adjust_cfa_offset -8
    jmp *\table+8*\index(%rip)
    .cfi_restore_state
.endm

.macro guard index
    .text
    .p2align 4
    .type luge_guard_\index, @function
luge_guard_\index:
    .cfi_startproc
    push %rax
    .cfi_adjust_cfa_offset 8
    push %rcx
    .cfi_adjust_cfa_offset 8
    rdfsbase %rax
    movzbl %ah, %ecx
    lea luge_may_be_foreign(%rip), %rax
    movzbl (%rax,%rcx), %ecx
    jrcxz 1f
    loop 2f                            // unless it is only shared
    rdgsbase %rcx
    jrcxz 1f
2:  leave_for luge_slow_routines, \index
1:  leave_for luge_routines_behind_guard, \index
    .cfi_endproc
    .size luge_guard_\index, . - luge_guard_\index
    .section .data.rel.ro, "aw"
    .quad luge_guard_\index
.endm

    .hidden luge_may_be_foreign
    .hidden luge_slow_routines
    .hidden luge_routines_behind_guard

    .section .data.rel.ro, "aw"
    .globl luge_guarded_routines
    .hidden luge_guarded_routines
    .p2align 3
luge_guarded_routines:
    .irp index, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11
    guard \index
    .endr

    .section .note.GNU-stack, "", @progbits

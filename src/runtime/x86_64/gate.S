// The routines for --inside: those of probes.S behind a gate, which a thread opens when it enters a function
// that the option names. The recorder decides which calls to keep, so the gate only saves time, and in doubt
// stays open.
//
// The gate is 0, or the stack pointer at that entry, or JAMMED.

#define STUB_BYTES 136
#define JAMMED -1

.macro begin name
    .p2align 5
    .type \name, @function
\name:
    .cfi_startproc
    push %rcx
    .cfi_adjust_cfa_offset 8
    .cfi_rel_offset %rcx, 0
    mov luge_gate@gottpoff(%rip), %rcx
.endm

.macro leave_by instruction:vararg
    .cfi_remember_state
    pop %rcx
    .cfi_adjust_cfa_offset -8
    .cfi_restore %rcx
    \instruction
    .cfi_restore_state
.endm

.macro end name
    .cfi_endproc
    .size \name, . - \name
.endm

// Runs the macro with the gate's offset from the thread pointer in %rdx, the gate in %rcx and the program's
// stack pointer in %rsi.
.macro with_flags_kept action
    .irp register, %rax, %rdx, %rsi
    push \register
    .cfi_adjust_cfa_offset 8
    .endr
    lahf
    seto %al
    mov luge_gate@gottpoff(%rip), %rdx
    mov %fs:(%rdx), %rcx
    lea 40+STUB_BYTES(%rsp), %rsi
    \action
2:  add $0x7f, %al
    sahf
    .irp register, %rsi, %rdx, %rax
    pop \register
    .cfi_adjust_cfa_offset -8
    .endr
.endm

.macro close_at_root
    cmp %rsi, %rcx
    jne 2f
    movq $0, %fs:(%rdx)
.endm

// A call above the one that has opened the gate may be on another stack.
.macro open
    cmp %rsi, %rcx
    jae 2f
    mov %rsi, %fs:(%rdx)
    jrcxz 2f
    movq $JAMMED, %fs:(%rdx)
.endm

.macro gated name, action
    begin luge_gated_\name
    mov %fs:(%rcx), %rcx
    jrcxz 1f
    .ifnb \action
    with_flags_kept \action
    .endif
    leave_by jmp luge_probe_\name
1:  leave_by ret $STUB_BYTES
    end luge_gated_\name
.endm

    .text
    gated exit, close_at_root
    gated enter
    gated tail_call
    gated jump

    begin luge_gated_root
    with_flags_kept open
    leave_by jmp luge_probe_enter
    end luge_gated_root

    // Another stack may have a call of such a function open.
    begin luge_gated_leave
    movq $JAMMED, %fs:(%rcx)
    leave_by jmp luge_probe_leave
    end luge_gated_leave

    .section .data.rel.ro, "aw"
    .globl luge_gated_routines
    .hidden luge_gated_routines
    .p2align 3
luge_gated_routines:
    .quad luge_gated_exit, luge_gated_enter, luge_gated_tail_call, luge_gated_jump, luge_gated_leave
    .quad luge_probe_land, luge_hook, luge_capture, luge_gated_root, luge_probe_outside_enter
    .quad luge_probe_choose, luge_capture_contended

    .section .tbss, "awT", @nobits
    .p2align 3
    .type luge_gate, @object
luge_gate:
    .zero 8

    .section .note.GNU-stack, "", @progbits

// The routines that stubs call; channel/probe.h shows the call.
//
// The fast routine uses no instruction that changes a flag (hence lea and jrcxz), so it has no flags to save.
// It writes the record and then commits it with one store, inside an rseq critical section: if a signal or
// the scheduler interrupts it, the kernel restarts it, so a handler never sees half a record.
//
// Intel's rdtsc waits for the loads before it, and lets those after it run meanwhile. The way to the ring is
// four loads, each from the last, so the clock is read halfway: that saves a third of what a probe adds to it.
//
// The ring's next lines lie in the cache of the recorder's core, which read them last. Waiting for them there
// can take as long as all the rest, so each record asks for a line ahead.

#define RSEQ_SIGNATURE 0x53053053
#define SLOT_SEGMENT 0   // offsets in ThreadSlot
#define SLOT_POSITION 8
#define IS_STALE 1020  // of LastCounted, from the position
#define STUB_BYTES 136   // what the stub put on the stack: the red zone and the payload
#define SLOW_PATH_STACK 640
#define LABEL_USE 6      // kinds of record
#define MESSAGE 7
#define SEGMENT_SIZE 65536
#define AHEAD 512        // bytes of the ring that are fetched early
#define DIRECTION_FLAG 0x400
#define LIBRARY_LISTENERS luge_listeners_by_kind+4
#define MODULE_LOW 24    // from kOutsideEnterRoutine's entry in a module's table
#define MODULE_SIZE 32
#define CHOOSE 10        // kChooseRoutine
#define RECORDED 16      // SavedRegisters::kRecorded

.macro save register
    push \register
    .cfi_adjust_cfa_offset 8
.endm

.macro restore register
    pop \register
    .cfi_adjust_cfa_offset -8
.endm

.macro restore_scratch
    restore %rdi
    restore %rsi
    restore %rdx
    restore %rcx
    restore %rax
.endm

.macro critical_section name
    .pushsection .data.rel.ro, "aw"
    .p2align 5
.Lsection_\name:                       // struct rseq_cs
    .long 0, 0
    .quad .Lstart_\name, .Lcommitted_\name - .Lstart_\name, .Labort_\name
    .popsection
.endm

// After the record is written, `check` goes to `ends` if the probe may end a chosen call.
.macro never ends
.endm

.macro at_chosen_exit ends
    mov luge_chosen_call@gottpoff(%rip), %rcx
    mov %fs:(%rcx), %rcx
    not %rcx
    lea 1+48+STUB_BYTES(%rsp,%rcx), %rcx
    jrcxz \ends
.endm

.macro in_chosen_call ends
    mov luge_chosen_call@gottpoff(%rip), %rcx
    mov %fs:(%rcx), %rcx
    jrcxz 1f
    jmp \ends
1:
.endm

// The record's payload lies that far above the saved registers: an exit takes the return address.
.macro routines name, kind, check, payload=0
    .p2align 6
    .globl luge_probe_\name
    .hidden luge_probe_\name
    .type luge_probe_\name, @function
luge_probe_\name:
    .cfi_startproc
    save %rax
    save %rcx
    save %rdx
    save %rsi
    save %rdi
.Lretry_\name:
    mov luge_rseq_cs_offset(%rip), %rcx
    lea .Lsection_\name(%rip), %rax
    mov %rax, %fs:(%rcx)
.Lstart_\name:
    mov luge_thread_slots@gottpoff(%rip), %rdi
    mov %fs:(%rdi), %rdi
    rdtsc
    mov SLOT_POSITION(%rdi), %rcx
    jrcxz .Lno_room_\name              // a new thread, or the child of a fork
    mov %rcx, %rsi
    movzwl (%rcx), %ecx
    jrcxz .Lno_room_\name              // the segment is full
    mov SLOT_SEGMENT(%rdi), %rdi
    lea (%rdi,%rcx), %rdi
    lea 48+STUB_BYTES(%rsp), %rcx
    lea \kind(,%rcx,8), %rcx
    prefetchw AHEAD(%rdi)
    mov %rcx, (%rdi)                   // each of these stores overwrites the excess of the one before
    mov 48+\payload(%rsp), %ecx
    mov %eax, 6(%rdi)
    mov %edx, 10(%rdi)
    mov %ecx, 12(%rdi)
    movb $1, IS_STALE(%rsi)
    movzwl (%rsi), %eax
    lea 16(%rax), %eax
    mov %ax, (%rsi)
.Lcommitted_\name:
    \check .Lends_chosen_\name
    .cfi_remember_state
    restore_scratch
    ret $STUB_BYTES
    .cfi_restore_state

.Lno_room_\name:
    .cfi_remember_state
    restore_scratch
luge_slow_\name:
    save $\kind
    jmp luge_slow_path
    .cfi_restore_state

.Lends_chosen_\name:
    .cfi_remember_state
    restore_scratch
    save $\kind+RECORDED
    jmp luge_slow_path
    .cfi_restore_state

    .long RSEQ_SIGNATURE
.Labort_\name:
    jmp .Lretry_\name
    .cfi_endproc
    .size luge_probe_\name, . - luge_probe_\name
    critical_section \name
.endm

.macro outside_enter name, enter
    .p2align 6
    .globl \name
    .hidden \name
    .type \name, @function
\name:
    .cfi_startproc
    save %rax
    save %rcx
    save %rdx
    lahf
    seto %al
    mov 24(%rsp), %rdx                 // the stub's call ends here, with the distance to its table
    movslq -4(%rdx), %rcx
    add %rcx, %rdx
    mov 32+STUB_BYTES(%rsp), %rcx      // the function's return address
    sub MODULE_LOW(%rdx), %rcx
    cmp MODULE_SIZE(%rdx), %rcx
    setae %cl
    and LIBRARY_LISTENERS(%rip), %cl
    movzbl %cl, %ecx
    add $0x7f, %al
    sahf
    restore %rdx
    jrcxz 1f
    .cfi_remember_state
    restore %rcx
    restore %rax
    jmp \enter
    .cfi_restore_state
1:  restore %rcx
    restore %rax
    ret $STUB_BYTES
    .cfi_endproc
    .size \name, . - \name
.endm

// Follows a push of the probe's kind, which it takes off again. The pushes make a SavedRegisters.
.macro call_runtime
    pushfq
    .cfi_adjust_cfa_offset 8
    .irp register, %rax, %rcx, %rdx, %rsi, %rdi, %r8, %r9, %r10, %r11, %rbx
    save \register
    .endr
    .cfi_rel_offset %rbx, 0
    .cfi_rel_offset %rcx, 64
    mov %rsp, %rbx
    .cfi_def_cfa_register %rbx
    // The slow path blocks signals. If the stack is about to overflow, let that happen now, while the
    // program's handler can still run.
    mov luge_stack_margin(%rip), %rcx
    testb $0, -SLOW_PATH_STACK(%rsp,%rcx)
    and $-16, %rsp
    cld
    mov %rbx, %rdi
    call luge_on_slow_probe
    mov %rbx, %rsp
    .cfi_def_cfa_register %rsp
    restore %rbx
    .cfi_restore %rbx, %rcx
    .irp register, %r11, %r10, %r9, %r8, %rdi, %rsi, %rdx, %rcx
    restore \register
    .endr
    // Only these flags can have changed, and popfq takes longer than all the rest.
    mov 8(%rsp), %eax
    test $DIRECTION_FLAG, %eax
    jz 1f
    std
1:  xchg %al, %ah
    and $8, %al                        // the overflow flag, which the addition sets again
    add $0x7f, %al
    sahf
    restore %rax
    lea 16(%rsp), %rsp
    .cfi_adjust_cfa_offset -16
.endm

// The runtime replaces the payload. The clock is read afterwards, so that choosing is no part of the call.
.macro choose name, enter
    .globl \name
    .hidden \name
    .type \name, @function
\name:
    .cfi_startproc
    save $CHOOSE
    call_runtime
    jmp \enter
    .cfi_endproc
    .size \name, . - \name
.endm

    .text
    .hidden luge_listeners_by_kind
    .hidden luge_chosen_call
    routines exit, 0, at_chosen_exit, STUB_BYTES
    routines enter, 1, never
    routines tail_call, 2, at_chosen_exit
    routines jump, 3, at_chosen_exit
    routines leave, 4, in_chosen_call
    routines land, 5, in_chosen_call
    choose luge_probe_choose, luge_probe_enter
    choose luge_slow_choose, luge_slow_enter
    outside_enter luge_probe_outside_enter, luge_probe_enter
    outside_enter luge_slow_outside_enter, luge_slow_enter

    .irp name, luge_capture, luge_hook
    .globl \name
    .hidden \name
    .endr
    .type luge_capture, @function
luge_capture:
    .cfi_startproc
    save $7
    jmp luge_slow_path
    .cfi_endproc
    .size luge_capture, . - luge_capture

    .type luge_hook, @function
luge_hook:
    .cfi_startproc
    save $6
    // Falls through.
luge_slow_path:
    call_runtime
luge_idle:
    ret $STUB_BYTES
    .cfi_endproc
    .size luge_hook, . - luge_hook

// bool luge_write_label_use(ThreadSlot* slot, uint32_t payload), an ordinary function.
    .globl luge_write_label_use
    .hidden luge_write_label_use
    .type luge_write_label_use, @function
    .p2align 6
luge_write_label_use:
    .cfi_startproc
    mov luge_rseq_cs_offset(%rip), %rcx
    lea .Lsection_label(%rip), %rax
    mov %rax, %fs:(%rcx)
.Lstart_label:
    rdtsc
    mov SLOT_POSITION(%rdi), %r8
    test %r8, %r8
    jz .Lno_room_label
    movzwl (%r8), %r9d
    test %r9d, %r9d
    jz .Lno_room_label
    mov SLOT_SEGMENT(%rdi), %rcx
    prefetchw AHEAD(%rcx,%r9)
    movq $LABEL_USE, (%rcx,%r9)
    mov %eax, 6(%rcx,%r9)
    mov %edx, 10(%rcx,%r9)
    mov %esi, 12(%rcx,%r9)
    movb $1, IS_STALE(%r8)
    add $16, %r9d
    mov %r9w, (%r8)
.Lcommitted_label:
    mov $1, %eax
    ret
.Lno_room_label:
    xor %eax, %eax
    ret
    .long RSEQ_SIGNATURE
.Labort_label:
    jmp luge_write_label_use
    .cfi_endproc
    .size luge_write_label_use, . - luge_write_label_use
    critical_section label

// bool luge_write_message(ThreadSlot* slot, uint32_t payload, const void* body, uint32_t size)
    .globl luge_write_message
    .hidden luge_write_message
    .type luge_write_message, @function
    .p2align 6
luge_write_message:
    .cfi_startproc
    mov %rdx, %r10
    mov %ecx, %r11d
.Lretry_message:
    mov luge_rseq_cs_offset(%rip), %rcx
    lea .Lsection_message(%rip), %rax
    mov %rax, %fs:(%rcx)
.Lstart_message:
    mov SLOT_POSITION(%rdi), %r8
    test %r8, %r8
    jz .Lno_room_message
    movzwl (%r8), %ecx
    test %ecx, %ecx
    jz .Lno_room_message
    lea 16(%rcx,%r11), %r9d
    cmp $SEGMENT_SIZE, %r9d
    ja .Lno_room_message
    add SLOT_SEGMENT(%rdi), %rcx
    prefetchw AHEAD(%rcx)
    prefetchw AHEAD+64(%rcx)
    mov %r11d, %edx
1:  mov -8(%r10,%rdx), %rax
    mov %rax, 8(%rcx,%rdx)
    sub $8, %edx
    jnz 1b
    movq $MESSAGE, (%rcx)
    rdtsc
    mov %eax, 6(%rcx)
    mov %edx, 10(%rcx)
    mov %esi, 12(%rcx)
    movb $1, IS_STALE(%r8)
    mov %r9w, (%r8)
.Lcommitted_message:
    mov $1, %eax
    ret
.Lno_room_message:
    xor %eax, %eax
    ret
    .long RSEQ_SIGNATURE
.Labort_message:
    jmp .Lretry_message
    .cfi_endproc
    .size luge_write_message, . - luge_write_message
    critical_section message

.macro table name
    .globl \name
    .hidden \name
    .p2align 3
\name:
.endm

    .section .data.rel.ro, "aw"
    table luge_fast_routines
    .quad luge_probe_exit, luge_probe_enter, luge_probe_tail_call, luge_probe_jump, luge_probe_leave
    .quad luge_probe_land, luge_hook, luge_capture, luge_probe_enter, luge_probe_outside_enter
    .quad luge_probe_choose, luge_capture_contended
    table luge_slow_routines
    .quad luge_slow_exit, luge_slow_enter, luge_slow_tail_call, luge_slow_jump, luge_slow_leave
    .quad luge_slow_land, luge_hook, luge_capture, luge_slow_enter, luge_slow_outside_enter
    .quad luge_slow_choose, luge_capture
    table luge_idle_routines
    .rept 6
    .quad luge_idle
    .endr
    .quad luge_hook, luge_idle, luge_idle, luge_idle, luge_idle, luge_idle

    .bss
    table luge_rseq_cs_offset
    .zero 8

    .section .note.GNU-stack, "", @progbits

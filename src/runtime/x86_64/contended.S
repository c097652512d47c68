// channel::kContendedRoutine. It passes by the calls that calls/call_roles.cpp would not record, by the same
// tests, and without saving a register.

#define STUB_BYTES 136
#define PAYLOAD 8(%rsp)
#define AT_EXIT (1 << 22)      // of the payload; see channel::captured_payload()
#define SHAPE(n) ((n) << 23)   // its place in channel::kContendedRoles
#define WRITE_LOCKED 2         // as in calls/lock_states.h
#define READERS -8
#define ACTING 16              // in OpenCalls

    .text
    .hidden luge_capture
    .hidden luge_open_calls
    .hidden luge_waiters
    .globl luge_capture_contended
    .hidden luge_capture_contended
    .type luge_capture_contended, @function
    .p2align 6
luge_capture_contended:
    .cfi_startproc
    mov PAYLOAD, %r11d
    test $AT_EXIT, %r11d
    jz .Lentry
    mov luge_open_calls@gottpoff(%rip), %r11
    cmpq $0, %fs:(%r11)
    jne luge_capture
    cmpq $0, %fs:ACTING(%r11)
    jne luge_capture
    ret $STUB_BYTES

.Lentry:
    cmp $SHAPE(3), %r11d
    jae .Lwakes_up
    cmp $SHAPE(1), %r11d
    jae .Lexclusive
    testb $WRITE_LOCKED, (%rdi)
    jnz luge_capture
    ret $STUB_BYTES

.Lexclusive:
    cmp $SHAPE(2), %r11d
    jae .Lsemaphore
    testl $WRITE_LOCKED | READERS, (%rdi)
    jnz luge_capture
    ret $STUB_BYTES

.Lsemaphore:
    cmpl $0, (%rdi)
    je luge_capture
    ret $STUB_BYTES

.Lwakes_up:
    movabs $0x9e3779b97f4a7c15, %r11
    imul %rdi, %r11
    shr $54, %r11
    shl $2, %r11
    add .Lwaiters(%rip), %r11
    cmpl $0, (%r11)
    jne luge_capture
    ret $STUB_BYTES
    .cfi_endproc
    .size luge_capture_contended, . - luge_capture_contended

    .section .data.rel.ro, "aw"
    .p2align 3
.Lwaiters:
    .quad luge_waiters

    .section .note.GNU-stack, "", @progbits

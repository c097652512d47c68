// What a thread runs to finish a system call that a ptrace stop has cut short; recorder/ptrace/x86_64/detour.h
// sends it here. The runtime has this code for the sake of its unwind table, which pthread_cancel needs. The
// recorder has it to recognise it, and to copy it into a process without the runtime.
//
// The stack pointer is at a `Saved`. %rbx is the sum so far, %r13 the system call, %r14 the next iovec and %r12
// the number of those that are left. The way back leaves %rcx and %r11 as `syscall` does.

#define REGISTERS %rbx, %r12, %r13, %r14, %rdi, %rsi, %rdx, %r10, %r8, %r9
#define ADDRESS 80  // offsets in a Saved
#define ARGUMENTS 96
#define BUFFER (ARGUMENTS + 8)
#define SIZE (ARGUMENTS + 16)
#define FLAGS (ARGUMENTS + 24)
#define ENOUGH 144
#define LENGTH_ADDRESS 152
#define MESSAGES_SENT 160
#define NEXT_MESSAGE 168
#define MESSAGES_LEFT 176
#define LIMIT_ADDRESS 184
#define DESCRIPTOR 192
#define AWAITS 200
#define IN_PIECES 201
#define TOPIC 202
#define LEFT 216
#define QUESTION 256
#define MESSAGE 312
#define ROOM 320
#define HEADER 328  // a msghdr, or a termios
#define TO_STACK (384 + 128)  // over it and the red zone

#define TOPIC_PEEK 3  // as in Question::Topic
#define TOPIC_PIPE 4
#define TOPIC_TERMINAL 5

#define CONTROL 32  // offsets in a msghdr
#define CONTROL_SIZE 40
#define MESSAGE_FLAGS 48
#define LOCAL_MODES 12  // offsets in the kernel's termios
#define VTIME 22
#define VMIN 23

#define CODE_SIZE 800
#define EAGAIN 11
#define ICANON 2
#define MOST_AWAITED 64  // by a terminal's read
#define PEEK 2
#define CTRUNC 8
#define RIGHTS 0x100000001  // SOL_SOCKET and SCM_RIGHTS
#define DONTWAIT_BIT 6
#define NOSIGNAL 0x4000
#define SYS_RECVFROM 45
#define SYS_PPOLL 271
#define SYS_SENDMMSG 307

    .macro entry name
    .globl \name
    .hidden \name
\name:
    .endm

    // The code ends at the end of a page, as its copy in a vDSO does. So any address in it tells where it
    // begins.
    .section .text.luge_detour, "ax", @progbits
    .p2align 12
    .skip 4096 - CODE_SIZE

entry luge_detour
    .cfi_startproc simple
    .cfi_signal_frame
    .cfi_def_cfa %rsp, TO_STACK
    .set field, 0
    .irp register, REGISTERS
    .cfi_offset \register, field - TO_STACK
    .set field, field + 8
    .endr
    .cfi_offset %rip, ADDRESS - TO_STACK

    // Waits for a socket. Returns %rbx when the time is up, or else goes back to make the program's call.
entry luge_detour_poll
    syscall
    test %rax, %rax
    js luge_detour_return
    cmovz %rbx, %rax
    jz luge_detour_return
.Lrepeat:
    subq $2, ADDRESS(%rsp)
    mov %r13, %rax
    jmp luge_detour_return

entry luge_detour_wait
    syscall
    jmp luge_detour_return

    // Gets a socket's time limit into LEFT, as a timeval.
entry luge_detour_ask_limit
    syscall
    test %rax, %rax
    js .Lend
    imul $1000, LEFT + 8(%rsp), %rax
    mov %rax, LEFT + 8(%rsp)
    cmpb $0, TOPIC(%rsp)
    je .Lanswered
    lea QUESTION(%rsp), %rax
    .set field, 8
    .irp register, %rdi, %rsi, %rdx, %r10, %r8
    mov field(%rax), \register
    .set field, field + 8
    .endr
    mov (%rax), %rax

    // Gets a terminal's settings into HEADER, or any other answer into the lower half of ENOUGH.
entry luge_detour_ask
    syscall
    test %rax, %rax
    js .Lend
    mov ENOUGH(%rsp), %rcx
    mov TOPIC(%rsp), %dl
    cmp $TOPIC_PIPE, %dl
    ja .Lterminal
    jb 1f
    mov %ecx, %ecx
    add %rbx, %rcx
1:  cmp %rcx, %rbx
    jae .Lend
    cmp $TOPIC_PEEK, %dl
    je .Lrepeat
    jmp .Lanswered

.Lterminal:
    lea HEADER(%rsp), %rsi
    testb $ICANON, LOCAL_MODES(%rsi)
    jnz .Lend
    movzbl VMIN(%rsi), %eax
    cmp $MOST_AWAITED, %al
    jbe 1f
    mov $MOST_AWAITED, %al
1:  sub %rbx, %rax
    jbe .Lend
    cmp SIZE(%rsp), %rax
    jae 1f
    mov %rax, SIZE(%rsp)
1:  movzbl VTIME(%rsi), %eax
    mov $10, %ecx
    cltd
    div %ecx
    imul $100000000, %edx
    mov %rax, LEFT(%rsp)
    mov %rdx, LEFT + 8(%rsp)

    // Under a time limit, only a transfer in pieces has to be awaited more than once.
.Lanswered:
    lea LEFT(%rsp), %rdx
    mov (%rdx), %rax
    or 8(%rdx), %rax
    jz .Lagain
    mov %rdx, LIMIT_ADDRESS - LEFT(%rdx)
    mov IN_PIECES - LEFT(%rdx), %al
    mov %al, AWAITS - LEFT(%rdx)
    jmp .Lawait

.Lagain:
    cmpb $0, AWAITS(%rsp)
    je .Lload
.Lawait:
    lea DESCRIPTOR(%rsp), %rdi
    mov $1, %esi
    mov LIMIT_ADDRESS(%rsp), %rdx
    xor %r10d, %r10d
    mov $SYS_PPOLL, %eax
entry luge_detour_await
    syscall
    test %rax, %rax
    jg .Lload
    js .Lend
    sub $EAGAIN, %rax
    jmp .Lend

.Lload:
    .set field, ARGUMENTS
    .irp register, %rdi, %rsi, %rdx, %r10, %r8, %r9
    mov field(%rsp), \register
    .set field, field + 8
    .endr
    mov MESSAGE(%rsp), %rcx
    jrcxz 1f
    lea HEADER(%rsp), %rsi
    mov ROOM - HEADER(%rsi), %rax
    mov %rax, CONTROL_SIZE(%rsi)
    mov %r10, %rdx
1:  mov %r13, %rax
entry luge_detour_transfer
    syscall
    cmpb $0, IN_PIECES(%rsp)
    jne .Lpiece
    test %rax, %rax
    jle .Lend
    add %rax, %rbx
    cmp %rax, %rdx
    je .Lnext
    jmp .Lend

.Lpiece:
    // A socket with an error in its queue always seems ready, so then the call itself has to wait.
    cmp $-EAGAIN, %rax
    jne 1f
    btrl $DONTWAIT_BIT, FLAGS(%rsp)
    jc .Lload
1:  test %rax, %rax
    jle .Lend
    mov MESSAGE(%rsp), %rcx
    jrcxz .Lcount
    lea HEADER(%rsp), %rsi
    mov MESSAGE_FLAGS(%rsi), %edx
    test $PEEK, %r10b
    jz .Lcontrol
    // The room for control messages is unknown, so only bytes that come without any can be taken.
    test $CTRUNC, %dl
    jnz .Lend
    mov BUFFER(%rsp), %rsi
    mov %rax, %rdx
    xor $PEEK, %r10d
    mov $SYS_RECVFROM, %eax
    jmp luge_detour_transfer

    // The program gets the control messages of the last piece. Descriptors end a call.
.Lcontrol:
    or %edx, MESSAGE_FLAGS(%rcx)
    mov CONTROL_SIZE(%rsi), %rdi
    mov %rdi, CONTROL_SIZE(%rcx)
    test $CTRUNC, %dl
    jnz .Llast
    mov CONTROL(%rsi), %rsi
    add %rsi, %rdi
    movabs $RIGHTS, %rdx
1:  cmp %rdi, %rsi
    jae .Lcount
    cmp %rdx, 8(%rsi)
    je .Llast
    add (%rsi), %rsi
    add $7, %rsi
    and $-8, %rsi
    jmp 1b
.Llast:
    mov %rbx, ENOUGH(%rsp)

.Lcount:
    add %rax, %rbx
    orl $NOSIGNAL, FLAGS(%rsp)
    cmp ENOUGH(%rsp), %rbx
    jae .Lend
    add %rax, BUFFER(%rsp)
    sub %rax, SIZE(%rsp)
    jnz .Lagain

.Lnext:
    sub $1, %r12
    jb .Lwhole
    mov (%r14), %rsi
    mov 8(%r14), %rdx
    add $16, %r14
.Ltake:
    mov %rsi, BUFFER(%rsp)
    mov %rdx, SIZE(%rsp)
    test %rdx, %rdx
    jnz .Lagain
    jmp .Lnext

    // The data has all been transferred. If it was one message of a sendmmsg, the other messages follow.
.Lwhole:
    xor %r12d, %r12d
    xor %ecx, %ecx
    xchg %rcx, LENGTH_ADDRESS(%rsp)
    jrcxz .Lend
    mov %ebx, (%rcx)
    mov MESSAGES_SENT(%rsp), %rbx
    mov NEXT_MESSAGE(%rsp), %rsi
    mov MESSAGES_LEFT(%rsp), %rdx
    mov $SYS_SENDMMSG, %r13d
    jmp .Ltake

.Lend:
    mov LENGTH_ADDRESS(%rsp), %rcx
    jrcxz 1f
    mov %ebx, (%rcx)
    mov MESSAGES_SENT(%rsp), %rbx
1:  test %rbx, %rbx
    cmovnz %rbx, %rax

entry luge_detour_return
    .irp register, REGISTERS
    pop \register
    .cfi_adjust_cfa_offset -8
    .cfi_same_value \register
    .endr
    pop %rcx
    .cfi_adjust_cfa_offset -8
    .cfi_register %rip, %rcx
    mov (%rsp), %r11
    popfq
    .cfi_adjust_cfa_offset -8
    lea TO_STACK - ARGUMENTS(%rsp), %rsp
    .cfi_def_cfa_offset 0
    jmp *%rcx
    .cfi_endproc

    // If the exec fails, the program starts after all, at %rbx. It would take %rdx for a function to call at exit.
entry luge_detour_exec
    syscall
    xor %edx, %edx
    jmp *%rbx

    .org 4096
entry luge_detour_end

    .section .note.GNU-stack, "", @progbits

// A wrapper of system calls as hand-written assembly often has it: with neither an unwind entry nor a size.
__asm__(
    ".text; .globl own_call; .type own_call, @function; own_call:"
    "mov %rdi, %rax; mov %rsi, %rdi; mov %rdx, %rsi; mov %rcx, %rdx; mov %r8, %r10; mov %r9, %r8;"
    "syscall; ret");

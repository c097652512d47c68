// Runs an allocator's function on behalf of its caller, and then the hook at its exit. So the result is seen
// however the function comes by it, even at the end of a tail call to an unknown place.
//
// The hook at the entry has left a HeapCall in the red zone; see heap_call.h. No register changes
// here, since a compiler may know which of them a program's own allocator leaves alone.

#define HEAP_CALL 56       // its size, which keeps the stack aligned
#define FRAME_POINTER 8    // in it
#define ARGUMENTS 256      // kStackArgumentBytes
#define RED_ZONE 128
#define EXIT_PAYLOAD 0x20000001  // hook_payload(HeapHook::kMark, true)

.macro deepen bytes
    lea -(\bytes)(%rsp), %rsp
    .cfi_adjust_cfa_offset \bytes
.endm

.macro heap_call name, arguments
    .p2align 4
    .globl luge_\name, luge_after_\name
    .hidden luge_\name, luge_after_\name
    .type luge_\name, @function
luge_\name:
    .cfi_startproc
    deepen HEAP_CALL
    mov %rbp, FRAME_POINTER(%rsp)
    .rept \arguments / 8
    push HEAP_CALL+\arguments(%rsp)
    .cfi_adjust_cfa_offset 8
    .endr
    call *\arguments(%rsp)
luge_after_\name:
    deepen (RED_ZONE-\arguments)
    push $EXIT_PAYLOAD
    .cfi_adjust_cfa_offset 8
    call luge_hook
    .cfi_adjust_cfa_offset -RED_ZONE-8
    deepen (-HEAP_CALL)
    ret
    .cfi_endproc
    .size luge_\name, . - luge_\name
.endm

    .text
    .hidden luge_hook
    heap_call heap_call, 0
    heap_call heap_call_with_arguments, ARGUMENTS

    .section .note.GNU-stack, "", @progbits

// Assembler macros that make hand-written code a function, with a symbol, a size and an unwind table.
#pragma once

__asm__(R"(
.macro function name
    .pushsection .text
    .p2align 4
    .globl \name
    .type \name, @function
\name:
    .cfi_startproc
.endm

.macro end_function name
    .cfi_endproc
    .size \name, . - \name
    .p2align 4
    .popsection
.endm

.macro save register
    push %\register
    .cfi_adjust_cfa_offset 8
    .cfi_rel_offset %\register, 0
.endm

.macro restore register
    pop %\register
    .cfi_adjust_cfa_offset -8
    .cfi_restore %\register
.endm
)");

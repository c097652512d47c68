// Routines that only jump through a table in the runtime's data. Once the stubs' own tables lead here, the
// runtime can change what the probes do even if the program has forbidden writable code.

.macro relay index
    .text
    .p2align 3
    .type luge_relay_\index, @function
luge_relay_\index:
    .cfi_startproc
    jmp *luge_routines_behind_relay+8*\index(%rip)
    .cfi_endproc
    .size luge_relay_\index, . - luge_relay_\index
    .section .data.rel.ro, "aw"
    .quad luge_relay_\index
.endm

    .hidden luge_routines_behind_relay

    .section .data.rel.ro, "aw"
    .globl luge_relayed_routines
    .hidden luge_relayed_routines
    .p2align 3
luge_relayed_routines:
    .irp index, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11
    relay \index
    .endr

    .section .note.GNU-stack, "", @progbits

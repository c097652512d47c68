// The files of the page, each as a C string.
.macro embed symbol, file
    .globl \symbol
\symbol:
    .incbin "\file"
    .byte 0
.endm

.section .rodata
embed luge_page_html, index.html
embed luge_page_script, main.js
embed luge_page_style, style.css
embed luge_page_icon, icon.svg

.section .note.GNU-stack, "", @progbits

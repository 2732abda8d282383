// Exports each symbol listed in the file SYMBOLS as a stub with a slot. See inject/forward.h.
  .macro stub name
  .text
  .globl \name
  .type \name, @function
\name:
  lea 1f(%rip), %r11
  jmp *(%r11)
  .size \name, . - \name
  .data
  .balign 8
1:
  .quad warpglass_resolve, 2f, 0
  .section .rodata
2:
  .ascii "\name"
  .asciz TAG
  .endm

#define WG_SYMBOL(name) stub name
#include SYMBOLS

  .section .note.GNU-stack, "", @progbits

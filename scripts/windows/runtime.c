/* What Rust's standard library expects of Microsoft's static runtime, which MinGW's lacks. */

int _fltused = 1;

/* The first entry of the table of C++'s type_info. Unwinding compares its address, and never calls it. */
__asm__(".data\n.globl \"??_7type_info@@6B@\"\n\"??_7type_info@@6B@\": .quad 0\n");

/* MinGW has the same probe of a large stack frame under another name. */
__asm__(".text\n.globl __chkstk\n__chkstk: jmp ___chkstk_ms\n");

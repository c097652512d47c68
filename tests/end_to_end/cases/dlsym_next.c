// case: The program and a library each wrap the C library's a64l and find the next definition with dlsym(RTLD_NEXT).
// flags: -lcase -fno-builtin
// calls: program_layer=5 library_layer=5
// library: yes
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#define FN __attribute__((noinline, used))
typedef long Decode(const char*);
extern int library_depth;

#ifdef CASE_LIBRARY
int library_depth;
FN long library_layer(const char* text) {
    if (library_depth) return -1000000;  // The lookup led back to this layer.
    library_depth++;
    Decode* next = (Decode*)dlsym(RTLD_NEXT, "a64l");
    long v = next ? next(text) + 1000 : -1;
    library_depth--;
    return v;
}
long a64l(const char* text) { return library_layer(text); }
#else
FN long program_layer(const char* text) {
    Decode* next = (Decode*)dlsym(RTLD_NEXT, "a64l");
    return next ? next(text) + 20000 : -2;
}
long a64l(const char* text) { return program_layer(text); }

int main(void) {
    const char* inputs[] = {"0", "9", "A", "z", "//"};
    for (int i = 0; i < 5; i++) printf("%s -> %ld\n", inputs[i], a64l(inputs[i]));
    return library_depth;
}
#endif

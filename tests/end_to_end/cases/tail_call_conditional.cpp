// case: A conditional jump is a tail call, taken half of the time; the next call at the same depth is no callee.
// calls: choose=20 choose_near=20 taken=21 sibling=40
// paths: main;choose;taken=10 main;choose_near;taken=10 main;taken=1 main;sibling=40
// also: stripped
#include "assembly.h"
#include "case.h"

extern "C" long choose(long), choose_near(long), taken(long);
__asm__(R"(
function choose
    lea 100(%rdi), %rax
    test $1, %dil
    .byte 0x0f, 0x85  # jnz, with a 32-bit distance
    .long taken - . - 4
    add $1000, %rax
    ret
end_function choose

function choose_near
    lea 200(%rdi), %rax
    test $1, %dil
    jnz .Ltaken
    add $2000, %rax
    ret
end_function choose_near

function taken
.Ltaken:
    imul $1000003, %rdi, %rax
    add $17, %rax
    ret
end_function taken
)");

FN long sibling() { return sink += 3; }

int main() {
    long sum = taken(0);
    for (int i = 0; i < 20; i++) {
        sum += choose(i);
        sum += sibling();
        sum += choose_near(i);
        sum += sibling();
    }
    printf("%ld\n", sum);
}

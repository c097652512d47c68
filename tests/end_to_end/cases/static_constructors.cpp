// case: Constructors of a linked library and of the program call functions before main, and the library's destructor calls one after it.
// flags: -lcase -rdynamic
// calls: enrol=4 lib_start=1 lib_stop=1 early_start=1
// library: yes
#include <cstdio>
#define FN extern "C" __attribute__((noinline, used))
extern "C" int enrol(const char* who);
extern "C" int lib_ticket;

#ifdef CASE_LIBRARY
int lib_ticket;
FN __attribute__((constructor)) void lib_start() { lib_ticket = enrol("library constructor"); }
FN __attribute__((destructor)) void lib_stop() { lib_ticket = enrol("library destructor"); }
#else
static int tickets;
FN int enrol(const char* who) {
    std::printf("%d: %s\n", ++tickets, who);
    return tickets;
}
static volatile int early_ticket;
FN __attribute__((constructor(101))) void early_start() { early_ticket = enrol("priority constructor"); }
static int object_ticket = enrol("static initialiser");

int main() { std::printf("main sees %d %d %d\n", lib_ticket, early_ticket, object_ticket); }
#endif

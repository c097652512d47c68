// Functions of many sorts, of which the argument chooses some.
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include <thread>

#define KEPT __attribute__((noinline))

static volatile int sink;

struct Basket {
    KEPT Basket() { puts("basket"); }
    KEPT virtual ~Basket() { puts("no basket"); }
    KEPT virtual void fill() { puts("fill"); }
    KEPT virtual void spill() { puts("spill"); }
};

template <typename T>
KEPT void weigh(T value) {
    printf("%zu %d\n", sizeof value, static_cast<int>(value));
}

KEPT void tiny(int step) { sink = sink + step; }
KEPT void at_start() { puts("start"); }
KEPT void in_thread() { puts("thread"); }
KEPT void in_child() { puts("child"); }
KEPT void refund() { puts("refund"); }
KEPT void unused() { puts("unused"); }

// With optimisation, each of these runs only where it is inlined. The first keeps a copy that nothing calls.
int price(int items) { return items * sink + 3; }
static void greet() { puts("hello"); }
int square(int side) { return side * side; }

static void complain() { printf("complaint %d\n", sink); }
KEPT void close_down() { complain(); }

int main(int argc, char** argv) {
    at_start();
    greet();
    printf("%d %d\n", price(argc), square(3));
    if (argc > 1 && strcmp(argv[1], "refund") == 0) refund();
    if (argc > 1 && strcmp(argv[1], "sleep") == 0) usleep(300000);
    if (argc > 1 && strcmp(argv[1], "wait") == 0) puts("waiting"), fflush(stdout), getchar();
    if (argc > 5) weigh(1.5), close_down();
    weigh(argc);
    Basket* volatile basket = new Basket;
    basket->fill();
    delete basket;
    for (int round = 0; round < 1000000; round++) tiny(round & 1);
    std::thread(in_thread).join();
    fflush(stdout);
    if (argc > 1 && strcmp(argv[1], "fork") == 0) {
        if (fork() == 0) return in_child(), 0;
        wait(nullptr);
    }
}

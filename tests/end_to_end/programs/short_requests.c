// Requests of twenty kinds pass through the same steps, all of which call one tiny function. Each kind and each
// step takes about as long as one sample stands for.
#define FN __attribute__((noipa))

static volatile unsigned long sink;

FN unsigned long tiny(unsigned long value) {
    for (int round = 0; round < 10; round++) value = value * 6364136223846793005UL + (value >> 33);
    return value;
}

#define STEP(name)                                                  \
    FN void name(int calls) {                                       \
        for (int call = 0; call < calls; call++) sink = tiny(sink); \
    }

STEP(warm_up)
STEP(parse)
STEP(plan)
STEP(execute)
STEP(reply)

FN void handle(int kind) {
    parse(200);
    plan(200);
    execute(200 + kind);
    reply(200);
    sink = 0;
}

int main(void) {
    warm_up(3000000);
    for (int request = 0; request < 1000; request++) handle(request % 20);
}

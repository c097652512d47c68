// Functions on either side of XRay's threshold, with and without `xray_never_instrument`.
#define PLAIN __attribute__((noinline))
#define NEVER __attribute__((noinline, xray_never_instrument))
#define TEN(what) what, what, what, what, what, what, what, what, what, what

static volatile long sink;

#ifdef BY_HAND
__attribute__((xray_always_instrument))
#endif
PLAIN void
loops(void) {
    while (sink % 7 != 0) sink++;
}
PLAIN void large(void) { TEN(TEN((sink++, sink++, sink++))); }
PLAIN void small(void) { sink++; }

NEVER void never_loops(void) {
    while (sink % 5 != 0) sink++;
}
NEVER void never_large(void) { TEN(TEN((sink--, sink--, sink--))); }
NEVER void never_small(void) { sink = 0; }

int main(void) { loops(), large(), small(), never_loops(), never_large(), never_small(); }

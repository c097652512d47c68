/* Phases and events in C.
 *
 *     cc examples/phases.c -Iinclude -Lbuild/lib -lluge -Wl,-rpath,$PWD/build/lib -o phases
 *     luge record -- ./phases      records them with the function calls
 *     ./phases phases.trace        records them alone, with no launcher
 */
#include <luge/luge.h>
#include <stdio.h>

static double solve(int steps) {
    const luge_phase_t* step = luge_phase("step");
    double residual = 1;
    for (int i = 0; i < steps; i++) {
        luge_phase_start(step);
        residual /= 2;
        luge_counter("residual", residual);
        luge_phase_stop(step);
    }
    return residual;
}

int main(int argc, char** argv) {
    const luge_tracer_t tracer = argc > 1 ? luge_tracer_open(argv[1]) : 0;
    if (tracer < 0) {
        fprintf(stderr, "%s: %s\n", luge_status_text((int)tracer), luge_last_error());
        return 1;
    }

    const luge_phase_t* solving = luge_phase("solve");
    const luge_value_t method = luge_text("halving");
    luge_phase_start(solving);
    luge_annotate("method", &method);
    const double residual = solve(3);
    luge_phase_stop(solving);

    const luge_field_t fields[] = {{"steps", LUGE_INT}, {"residual", LUGE_DOUBLE}};
    const luge_value_t result[] = {luge_int(3), luge_double(residual)};
    luge_typed_event(luge_event_type("converged", fields, 2), result, 2);
    luge_mark("done");

    return tracer > 0 && luge_tracer_close(tracer) != LUGE_OK;
}

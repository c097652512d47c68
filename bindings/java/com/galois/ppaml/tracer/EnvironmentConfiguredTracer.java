package com.galois.ppaml.tracer;

/** A tracer that takes the base of its trace's name from PPAMLTRACER_TRACE_BASE. */
public final class EnvironmentConfiguredTracer extends Tracer {
    /** @throws UndefinedTracerBasePathException if the variable is unset or empty */
    public EnvironmentConfiguredTracer() {
        super();
    }
}

package com.galois.ppaml.tracer;

/** A tracer that is given the base of its trace's name. */
public final class ExplicitlyConfiguredTracer extends Tracer {
    public ExplicitlyConfiguredTracer(String reportNameBase) {
        super(reportNameBase);
    }
}

package com.galois.ppaml.tracer;

/** The environment gives no base for the trace's name. */
public class UndefinedTracerBasePathException extends ConfigurationException {
    private static final long serialVersionUID = 1;

    protected UndefinedTracerBasePathException() {
        super("PPAMLTRACER_TRACE_BASE is unset or empty");
    }
}

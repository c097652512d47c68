package com.galois.ppaml.tracer;

/** The base is not valid, or too many tracers are open. */
public class OTFWriterInitializationException extends OTFWriterException {
    private static final long serialVersionUID = 1;

    protected OTFWriterInitializationException() {
        super("cannot open the trace: the base is not valid, or too many tracers are open");
    }
}

package com.galois.ppaml.tracer;

/** A stop cannot be recorded. */
public class OTFWriterExitException extends OTFWriterException {
    private static final long serialVersionUID = 1;

    protected OTFWriterExitException() {
        super("cannot stop the phase: it is not started, its tracer is closed, or the recorder has died");
    }
}

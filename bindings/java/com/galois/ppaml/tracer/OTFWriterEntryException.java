package com.galois.ppaml.tracer;

/** A start cannot be recorded. */
public class OTFWriterEntryException extends OTFWriterException {
    private static final long serialVersionUID = 1;

    protected OTFWriterEntryException() {
        super("cannot start the phase: its tracer is closed, or the recorder has died");
    }
}

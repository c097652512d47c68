package com.galois.ppaml.tracer;

/** A failure to write one part of the trace. */
public class OTFWriterException extends OTFException {
    private static final long serialVersionUID = 1;

    protected OTFWriterException(String message) {
        super(message);
    }
}

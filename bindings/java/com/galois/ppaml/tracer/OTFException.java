package com.galois.ppaml.tracer;

/** The trace cannot be written. */
public class OTFException extends RuntimeException {
    private static final long serialVersionUID = 1;

    protected OTFException(String message) {
        super(message);
    }
}

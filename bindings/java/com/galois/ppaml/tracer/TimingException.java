package com.galois.ppaml.tracer;

/** A failure of the clock. */
public class TimingException extends RuntimeException {
    private static final long serialVersionUID = 1;

    protected TimingException(String message) {
        super(message);
    }
}

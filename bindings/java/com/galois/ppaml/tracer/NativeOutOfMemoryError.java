package com.galois.ppaml.tracer;

/** There is no memory for a C struct. */
public class NativeOutOfMemoryError extends Error {
    private static final long serialVersionUID = 1;

    protected NativeOutOfMemoryError() {
        super("no memory outside the heap");
    }
}

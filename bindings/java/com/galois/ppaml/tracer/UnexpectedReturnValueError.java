package com.galois.ppaml.tracer;

/** A result that has no exception of its own. A close gives 1 if the trace cannot be written. */
public class UnexpectedReturnValueError extends Error {
    private static final long serialVersionUID = 1;

    protected UnexpectedReturnValueError(int result) {
        super("libppamltracer returned " + result);
    }
}

package com.galois.ppaml.tracer;

/** Never thrown: as in ppamltracer, a failed close is an {@link UnexpectedReturnValueError}. */
public class OTFWriterCloseException extends OTFWriterException {
    private static final long serialVersionUID = 1;

    protected OTFWriterCloseException() {
        super("cannot close the trace");
    }
}

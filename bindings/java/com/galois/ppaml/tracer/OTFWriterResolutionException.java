package com.galois.ppaml.tracer;

/** Never thrown: the recorder writes the resolution later. */
public class OTFWriterResolutionException extends OTFWriterException {
    private static final long serialVersionUID = 1;

    protected OTFWriterResolutionException() {
        super("cannot write the resolution of the clock");
    }
}

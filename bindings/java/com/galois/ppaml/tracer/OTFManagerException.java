package com.galois.ppaml.tracer;

/** A failure of the recorder as a whole. */
public class OTFManagerException extends OTFException {
    private static final long serialVersionUID = 1;

    protected OTFManagerException(String message) {
        super(message);
    }
}

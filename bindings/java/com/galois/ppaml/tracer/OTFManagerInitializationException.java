package com.galois.ppaml.tracer;

/** The luge program cannot be run. */
public class OTFManagerInitializationException extends OTFManagerException {
    private static final long serialVersionUID = 1;

    protected OTFManagerInitializationException() {
        super("cannot run the luge program");
    }
}

package com.galois.ppaml.tracer;

/** Another thread, or the end of the process, has just closed the tracer. */
public class OTFWriterPhaseDefinitionException extends OTFWriterException {
    private static final long serialVersionUID = 1;

    protected OTFWriterPhaseDefinitionException() {
        super("cannot define the phase");
    }
}

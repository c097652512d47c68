package com.galois.ppaml.tracer;

/** Never thrown: the recorder defines the process later. */
public class OTFWriterProcessDefinitionException extends OTFWriterException {
    private static final long serialVersionUID = 1;

    protected OTFWriterProcessDefinitionException(String processName) {
        super("cannot define the process " + processName);
    }
}

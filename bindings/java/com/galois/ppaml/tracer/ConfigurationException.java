package com.galois.ppaml.tracer;

/** The environment does not configure a tracer. */
public class ConfigurationException extends RuntimeException {
    private static final long serialVersionUID = 1;

    protected ConfigurationException(String message) {
        super(message);
    }
}

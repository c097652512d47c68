package com.galois.ppaml.tracer;

/** Never thrown: reading Luge's clock cannot fail. */
public class ClockAcquisitionException extends TimingException {
    private static final long serialVersionUID = 1;

    protected ClockAcquisitionException() {
        super("cannot read the clock");
    }
}

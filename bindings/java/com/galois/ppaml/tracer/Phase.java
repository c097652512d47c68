package com.galois.ppaml.tracer;

import java.nio.ByteBuffer;

/** A phase of one tracer. It may be started many times, inside another phase and inside itself. */
public final class Phase extends CWrapper {
    Phase(Tracer tracer, String name) {
        super(Native.phaseSize());
        int result = Native.phaseInit(tracer.struct(), struct(), NativeLibrary.text(name, "name"));
        if (result == 1) throw new OTFWriterPhaseDefinitionException();
        if (result != 0) throw new UnexpectedReturnValueError(result);
    }

    public void start() {
        int result = Native.phaseStart(struct());
        if (result == 2) throw new OTFWriterEntryException();
        checkClock(result);
    }

    public void stop() {
        int result = Native.phaseStop(struct());
        if (result == 2) throw new OTFWriterExitException();
        checkClock(result);
    }

    private static void checkClock(int result) {
        if (result == 1) throw new ClockAcquisitionException();
        if (result != 0) throw new UnexpectedReturnValueError(result);
    }

    @Override
    int finish(ByteBuffer phase) {
        return Native.phaseDone(phase);
    }
}

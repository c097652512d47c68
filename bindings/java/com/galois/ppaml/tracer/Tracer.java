package com.galois.ppaml.tracer;

import java.nio.ByteBuffer;

/** Writes its phases to the trace BASE.otf, which is complete after {@link #close} or the end of the JVM. */
public class Tracer extends CWrapper {
    public Tracer(String reportNameBase) {
        super(Native.tracerSize());
        checkOpening(Native.tracerInit(struct(), NativeLibrary.text(reportNameBase, "reportNameBase")));
    }

    Tracer() {
        super(Native.tracerSize());
        checkOpening(Native.tracerInitFromEnv(struct()));
    }

    private static void checkOpening(int result) {
        switch (result) {
            case 0:
                return;
            case 1:
                throw new OTFManagerInitializationException();
            case 2:
                throw new OTFWriterInitializationException();
            case 3:
                throw new OTFWriterResolutionException();
            case 4:
                throw new OTFWriterProcessDefinitionException("main");
            case 5:
                throw new UndefinedTracerBasePathException();
            default:
                throw new UnexpectedReturnValueError(result);
        }
    }

    public Phase createPhase(String name) {
        return new Phase(this, name);
    }

    @Override
    final int finish(ByteBuffer tracer) {
        return Native.tracerDone(tracer);
    }
}

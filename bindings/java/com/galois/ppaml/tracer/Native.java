package com.galois.ppaml.tracer;

import java.nio.ByteBuffer;

/** The functions of ppaml/tracer.h, with their structs in direct buffers. */
final class Native {
    static {
        NativeLibrary.load();
    }

    private Native() {}

    static native int tracerSize();
    static native int tracerInit(ByteBuffer tracer, byte[] base);
    static native int tracerInitFromEnv(ByteBuffer tracer);
    static native int tracerDone(ByteBuffer tracer);

    static native int phaseSize();
    static native int phaseInit(ByteBuffer tracer, ByteBuffer phase, byte[] name);
    static native int phaseDone(ByteBuffer phase);
    static native int phaseStart(ByteBuffer phase);
    static native int phaseStop(ByteBuffer phase);
}

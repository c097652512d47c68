package com.galois.ppaml.tracer;

import java.nio.ByteBuffer;

/** Owns a C struct. Its memory lasts as long as this object, so a close on another thread is safe. */
abstract class CWrapper implements AutoCloseable {
    private final ByteBuffer struct;
    private volatile boolean isClosed;

    CWrapper(int size) {
        try {
            struct = ByteBuffer.allocateDirect(size);
        } catch (OutOfMemoryError error) {
            throw (Error) new NativeOutOfMemoryError().initCause(error);
        }
    }

    final ByteBuffer struct() {
        if (isClosed) throw new ClosedException();
        return struct;
    }

    /** Calls the C function that finishes the struct, and returns its result. */
    abstract int finish(ByteBuffer finished);

    /** @throws ClosedException on a second call */
    @Override
    public synchronized void close() {
        ByteBuffer finished = struct();
        isClosed = true;
        int result = finish(finished);
        if (result != 0) throw new UnexpectedReturnValueError(result);
    }

    @Override
    protected final Object clone() throws CloneNotSupportedException {
        throw new CloneNotSupportedException();
    }

    /** Never thrown: only a constructor opens. */
    public static class OpenedException extends IllegalStateException {
        private static final long serialVersionUID = 1;

        protected OpenedException() {
            super("opened twice");
        }
    }

    /** A tracer or a phase was used after its close. */
    public static class ClosedException extends IllegalStateException {
        private static final long serialVersionUID = 1;

        protected ClosedException() {
            super("used after close");
        }
    }
}

package luge;

import java.nio.charset.StandardCharsets;

/** The functions of luge.h. A negative result is a status. */
final class Native {
    private static final int ERROR_ARGUMENT = -1;
    private static final int ERROR_NOT_STARTED = -2;
    private static final int ERROR_CLOSED = -3;

    static {
        NativeLibrary.load();
    }

    private Native() {}

    /** Returns a result that is not a status, and throws for one that is. */
    static long check(long result, String failure) {
        if (result < 0) throw exceptionFor((int) result, failure);
        return result;
    }

    private static RuntimeException exceptionFor(int status, String failure) {
        String message = failure + ": " + new String(explain(status), StandardCharsets.UTF_8);
        if (status == ERROR_ARGUMENT) return new IllegalArgumentException(message);
        if (status == ERROR_NOT_STARTED || status == ERROR_CLOSED) return new IllegalStateException(message);
        return new LugeException(message);
    }

    private static native byte[] explain(int status);

    static native long phase(byte[] name);
    static native int startPhase(long phase);
    static native int stopPhase(long phase);
    static native long startRange(long phase);
    static native int stopRange(long range);

    static native int mark(byte[] name);
    static native int counter(byte[] name, double value);
    static native int annotate(byte[] key, int type, long word, byte[] content);
    static native int flow(byte[] name, long id, int step);
    static native int customEvent(byte[] name, byte[] content);
    static native long eventType(byte[] names, byte[] types);
    static native int typedEvent(long type, byte[] types, long[] words, byte[] content);
    static native int nameThread(byte[] name);

    static native int parseKinds(byte[] list);
    static native int kinds();
    static native int setKinds(int kinds);
    static native boolean isRecording(int kinds);
    static native int pause(int scope);
    static native int resume(int scope);
    static native int snapshot(byte[] path);
    static native long openTracer(byte[] path);
    static native int closeTracer(long tracer);
}

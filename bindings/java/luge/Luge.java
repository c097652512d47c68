package luge;

import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.EnumSet;
import java.util.Objects;
import java.util.Set;

/** Records phases and events, and controls the recording. All methods are thread-safe. */
public final class Luge {
    private Luge() {}

    /** Starts a phase: {@code try (OpenPhase phase = Luge.phase("load")) { ... }}. */
    public static OpenPhase phase(String name) {
        return Phase.named(name).open();
    }

    /** Records an instant. */
    public static void mark(String name) {
        Native.check(Native.mark(NativeLibrary.text(name, "name")), "cannot record a mark");
    }

    /** Records a new value of one of the process's counters. */
    public static void counter(String name, double value) {
        Native.check(Native.counter(NativeLibrary.text(name, "name"), value), "cannot record a counter");
    }

    /** Gives a value to this thread's innermost open phase. */
    public static void annotate(String key, long value) {
        annotate(key, ValueType.INT, value, null);
    }

    public static void annotate(String key, double value) {
        annotate(key, ValueType.DOUBLE, Double.doubleToRawLongBits(value), null);
    }

    public static void annotate(String key, String value) {
        byte[] text = Objects.requireNonNull(value, "value").getBytes(StandardCharsets.UTF_8);
        annotate(key, ValueType.TEXT, text.length, text);
    }

    public static void annotate(String key, byte[] value) {
        annotate(key, ValueType.BYTES, Objects.requireNonNull(value, "value").length, value);
    }

    private static void annotate(String key, ValueType type, long word, byte[] content) {
        Native.check(Native.annotate(NativeLibrary.text(key, "key"), type.code, word, content), "cannot annotate");
    }

    /** A flow links the points that have its name and id, across threads and processes. */
    public static void flow(String name, long id, FlowStep step) {
        Native.check(Native.flow(NativeLibrary.text(name, "name"), id, step.code), "cannot record a flow");
    }

    public static void customEvent(String name, byte[] content) {
        Objects.requireNonNull(content, "content");
        Native.check(Native.customEvent(NativeLibrary.text(name, "name"), content), "cannot record an event");
    }

    /** Names the calling thread in traces. */
    public static void nameThread(String name) {
        Native.check(Native.nameThread(NativeLibrary.text(name, "name")), "cannot name the thread");
    }

    /** The chosen kinds, paused or not. The set is a copy. */
    public static EnumSet<Kind> kinds() {
        return Kind.setOf(Native.kinds());
    }

    public static void setKinds(Set<Kind> kinds) {
        Native.check(Native.setKinds(Kind.bitsOf(kinds)), "cannot set the kinds");
    }

    /** Whether an event of any kind would be recorded now on this thread. */
    public static boolean isRecording() {
        return Native.isRecording(Native.kinds());
    }

    public static boolean isRecording(Kind kind) {
        return Native.isRecording(kind.bit());
    }

    public static void pause() {
        pause(Scope.PROCESS);
    }

    /** These pauses do not nest. What is open stays open, and its end is recorded. */
    public static void pause(Scope scope) {
        Native.check(Native.pause(scope.code), "cannot pause");
    }

    public static void resume() {
        resume(Scope.PROCESS);
    }

    public static void resume(Scope scope) {
        Native.check(Native.resume(scope.code), "cannot resume");
    }

    public static Pause paused() {
        return paused(Scope.PROCESS);
    }

    /** Pauses until the result is closed. */
    public static Pause paused(Scope scope) {
        return new Pause(Objects.requireNonNull(scope, "scope"));
    }

    /**
     * Saves all that the recording holds so far as a trace, and waits for it.
     *
     * @throws IllegalStateException if nothing records
     */
    public static void snapshot(String path) {
        Native.check(Native.snapshot(NativeLibrary.text(path, "path")), "cannot take a snapshot");
    }

    public static void snapshot(Path path) {
        snapshot(path.toString());
    }
}

package luge;

import java.nio.file.Path;

/** Records the whole process's phases and events into a trace, without {@code luge record}. */
public final class Tracer implements AutoCloseable {
    private final long id;
    private boolean isOpen = true;

    /**
     * The path takes the placeholders of {@code luge record -o}.
     *
     * @throws LugeException if the luge program cannot be run, or cannot write there
     */
    public Tracer(String path) {
        id = Native.check(Native.openTracer(NativeLibrary.text(path, "path")), "cannot open a tracer");
    }

    public Tracer(Path path) {
        this(path.toString());
    }

    public synchronized boolean isOpen() {
        return isOpen;
    }

    /** Returns when the trace is complete. A second call does nothing. The end of the JVM closes all tracers. */
    @Override
    public synchronized void close() {
        if (!isOpen) return;
        isOpen = false;
        Native.check(Native.closeTracer(id), "cannot close the tracer");
    }
}

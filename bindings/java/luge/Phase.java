package luge;

import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;

/** A name that has been looked up, and that any thread may use. Phases nest, repeat and recurse. */
public final class Phase {
    private static final int MOST_CACHED = 10_000;
    private static final ConcurrentHashMap<String, Phase> CACHE = new ConcurrentHashMap<>();

    final long handle;
    private final String name;

    private Phase(String name) {
        this.handle = Native.phase(NativeLibrary.text(name, "name"));
        this.name = name;
    }

    public static Phase named(String name) {
        Phase phase = CACHE.get(Objects.requireNonNull(name, "name"));
        if (phase != null) return phase;
        if (CACHE.size() >= MOST_CACHED) CACHE.clear();
        return CACHE.computeIfAbsent(name, Phase::new);
    }

    public String name() {
        return name;
    }

    /** Starts the phase on this thread, for try-with-resources. */
    public OpenPhase open() {
        start();
        return new OpenPhase(this);
    }

    public void start() {
        Native.check(Native.startPhase(handle), "cannot start a phase");
    }

    /**
     * Ends this thread's innermost open phase of this name.
     *
     * @throws IllegalStateException if there is none
     */
    public void stop() {
        Native.check(Native.stopPhase(handle), "cannot stop a phase");
    }

    @Override
    public String toString() {
        return name;
    }
}

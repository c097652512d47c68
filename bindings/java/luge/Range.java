package luge;

import java.util.concurrent.atomic.AtomicBoolean;

/** A stretch of time that starts at once, may overlap anything, and stops on any thread. */
public final class Range implements AutoCloseable {
    private final long id;
    private final AtomicBoolean isOpen = new AtomicBoolean(true);

    public Range(String name) {
        this(Phase.named(name));
    }

    public Range(Phase phase) {
        id = Native.check(Native.startRange(phase.handle), "cannot start a range");
    }

    /** @throws IllegalStateException if the range has stopped already */
    public void stop() {
        if (!stopIfOpen()) throw new IllegalStateException("the range has stopped already");
    }

    /** Stops the range, unless it has stopped already. */
    @Override
    public void close() {
        stopIfOpen();
    }

    private boolean stopIfOpen() {
        if (!isOpen.getAndSet(false)) return false;
        Native.check(Native.stopRange(id), "cannot stop a range");
        return true;
    }
}

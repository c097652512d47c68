package luge;

/** One run of a phase, on the thread that started it. */
public final class OpenPhase implements AutoCloseable {
    private final Phase phase;
    private final Thread thread = Thread.currentThread();
    private boolean isOpen = true;

    OpenPhase(Phase phase) {
        this.phase = phase;
    }

    /**
     * Stops the phase. A second call does nothing.
     *
     * @throws IllegalStateException on another thread
     */
    @Override
    public void close() {
        if (Thread.currentThread() != thread) {
            throw new IllegalStateException("a phase stops on the thread that started it; use a Range");
        }
        if (!isOpen) return;
        isOpen = false;
        phase.stop();
    }
}

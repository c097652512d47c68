package luge;

import java.util.EnumMap;
import java.util.Map;

/** A pause for try-with-resources. Unlike {@link Luge#pause}, these nest: the last one of a scope resumes. */
public final class Pause implements AutoCloseable {
    private static final Map<Scope, Count> OF_ALL_THREADS = new EnumMap<>(
            Map.of(Scope.PROCESS, new Count(), Scope.NEW_THREADS, new Count()));
    private static final ThreadLocal<Count> OF_THIS_THREAD = ThreadLocal.withInitial(Count::new);

    private static final class Count {
        int open;
    }

    private final Scope scope;
    private final Count count;
    private boolean isOpen = true;

    Pause(Scope scope) {
        this.scope = scope;
        count = countOf(scope);
        synchronized (count) {
            Luge.pause(scope);
            count.open++;
        }
    }

    private static Count countOf(Scope scope) {
        return scope == Scope.THIS_THREAD ? OF_THIS_THREAD.get() : OF_ALL_THREADS.get(scope);
    }

    /** A second call does nothing. */
    @Override
    public void close() {
        if (count != countOf(scope)) throw new IllegalStateException("this is another thread's pause");
        synchronized (count) {
            if (isOpen && --count.open == 0) Luge.resume(scope);
            isOpen = false;
        }
    }
}

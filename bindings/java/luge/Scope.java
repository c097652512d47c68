package luge;

/** What a pause applies to. A thread records unless one of these applies to it. */
public enum Scope {
    PROCESS(1),
    THIS_THREAD(2),
    /** A thread that has recorded nothing yet starts as if it had paused itself. */
    NEW_THREADS(3);

    final int code;

    Scope(int code) {
        this.code = code;
    }
}

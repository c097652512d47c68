package luge;

/** The recorder cannot be run, the trace cannot be written, or a limit is reached. */
public final class LugeException extends RuntimeException {
    private static final long serialVersionUID = 1;

    LugeException(String message) {
        super(message);
    }
}

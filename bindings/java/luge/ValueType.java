package luge;

/** The type of an event's field, and the Java values that it takes. */
public enum ValueType {
    /** Long, Integer, Short or Byte. */
    INT(1),
    /** The same, with the 64 bits shown as unsigned. */
    UINT(2),
    /** Any Number. */
    DOUBLE(3),
    /** A CharSequence. */
    TEXT(4),
    /** A byte[]. */
    BYTES(5),
    /** As INT, shown as an address. */
    POINTER(6);

    final byte code;

    ValueType(int code) {
        this.code = (byte) code;
    }

    boolean takes(Object value) {
        switch (this) {
            case DOUBLE:
                return value instanceof Number;
            case TEXT:
                return value instanceof CharSequence;
            case BYTES:
                return value instanceof byte[];
            default:
                return value instanceof Long || value instanceof Integer || value instanceof Short
                        || value instanceof Byte;
        }
    }
}

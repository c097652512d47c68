package luge;

import java.io.ByteArrayOutputStream;
import java.nio.charset.StandardCharsets;

/** A kind of event with named fields, which Luge shows decoded. Any thread may use it. */
public final class EventType {
    private final Field[] fields;
    private final byte[] types;
    private final long handle;

    /** @throws IllegalArgumentException for over 64 fields, or a field's name that is too long or there twice */
    public EventType(String name, Field... fields) {
        this.fields = fields.clone();
        types = new byte[fields.length];
        ByteArrayOutputStream names = new ByteArrayOutputStream();
        names.writeBytes(NativeLibrary.text(name, "name"));
        for (int i = 0; i < types.length; i++) {
            names.writeBytes(NativeLibrary.text(this.fields[i].name, "a field's name"));
            types[i] = this.fields[i].type.code;
        }
        handle = Native.eventType(names.toByteArray(), types);
        if (handle == 0) {
            throw new IllegalArgumentException(name + " has too many fields, or a name that is wrong or there twice");
        }
    }

    /** @throws IllegalArgumentException unless there is one value for each field, of its type */
    public void record(Object... values) {
        if (values.length != fields.length) {
            throw new IllegalArgumentException("got " + values.length + " values for " + fields.length + " fields");
        }
        long[] words = new long[fields.length];
        ByteArrayOutputStream content = new ByteArrayOutputStream();
        for (int i = 0; i < words.length; i++) words[i] = encode(fields[i], values[i], content);
        Native.check(Native.typedEvent(handle, types, words, content.toByteArray()), "cannot record an event");
    }

    /** Returns the bits of a number, or the size of what it adds to the content. */
    private static long encode(Field field, Object value, ByteArrayOutputStream content) {
        if (!field.type.takes(value)) {
            String given = value == null ? "null" : value.getClass().getSimpleName();
            throw new IllegalArgumentException("the field " + field.name + " takes " + field.type + ", not " + given);
        }
        if (field.type == ValueType.DOUBLE) return Double.doubleToRawLongBits(((Number) value).doubleValue());
        if (field.type != ValueType.TEXT && field.type != ValueType.BYTES) return ((Number) value).longValue();
        byte[] bytes = value instanceof byte[] ? (byte[]) value : value.toString().getBytes(StandardCharsets.UTF_8);
        content.writeBytes(bytes);
        return bytes.length;
    }
}

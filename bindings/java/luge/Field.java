package luge;

import java.util.Objects;

/** A field of an {@link EventType}. */
public final class Field {
    final String name;
    final ValueType type;

    public Field(String name, ValueType type) {
        this.name = Objects.requireNonNull(name, "name");
        this.type = Objects.requireNonNull(type, "type");
    }
}

package luge;

import java.util.EnumSet;
import java.util.Set;

/** A kind of event. */
public enum Kind {
    // In the order of the bits in luge.h.
    FUNCTION,
    LIBRARY,
    /** With ranges, marks, flows and annotations. */
    PHASE,
    CUSTOM,
    TYPED,
    SCHED,
    COUNTER,
    MPI,
    OPENMP,
    GPU,
    PYTHON;

    /**
     * Reads a list as {@code --kinds} takes it: "phase,counter", "all" or "none".
     *
     * @throws IllegalArgumentException for an unknown kind
     */
    public static EnumSet<Kind> parse(String list) {
        int bits = Native.parseKinds(NativeLibrary.text(list, "list"));
        Native.check(bits, "cannot read the kinds '" + list + "'");
        return setOf(bits);
    }

    int bit() {
        return 1 << ordinal();
    }

    static EnumSet<Kind> setOf(int bits) {
        EnumSet<Kind> kinds = EnumSet.allOf(Kind.class);
        kinds.removeIf(kind -> (bits & kind.bit()) == 0);
        return kinds;
    }

    static int bitsOf(Set<Kind> kinds) {
        return kinds.stream().mapToInt(Kind::bit).sum();
    }
}

// Usage: Tour unrecorded|tracer|recorded. test_bindings.py has what it must record.
import java.nio.file.Path;
import java.util.EnumSet;
import luge.*;

public class Tour {
    static final String SLED = "größe 🛷";

    static void check(boolean condition) {
        if (!condition) throw new AssertionError();
    }

    static void fails(Class<?> expected, Runnable action) {
        try {
            action.run();
        } catch (RuntimeException error) {
            if (error.getClass() != expected) throw error;
            return;
        }
        throw new AssertionError("no " + expected);
    }

    static void onAnotherThread(Runnable action) throws Exception {
        java.util.concurrent.CompletableFuture.runAsync(action, task -> new Thread(task).start()).get();
    }

    static void descend(int levels) {
        try (OpenPhase phase = Luge.phase("descend")) {
            if (levels == 1) throw new ArithmeticException();
            descend(levels - 1);
        }
    }

    static void phases() throws Exception {
        try (OpenPhase outer = Luge.phase("outer")) {
            Luge.annotate("count", -3);
            Luge.annotate("ratio", 0.5);
            Luge.annotate("label", SLED);
            Luge.annotate("empty", "");
            Luge.annotate("raw", new byte[] {0, -1});
            Phase inner = Phase.named("inner");
            for (int i = 0; i < 3; i++) {
                inner.start();
                inner.stop();
            }
            onAnotherThread(() -> fails(IllegalStateException.class, outer::close));
            fails(ArithmeticException.class, () -> descend(3));
            outer.close();
        }
    }

    static void events() throws Exception {
        try (Range range = new Range("handover")) {
            Luge.flow("job", 7, FlowStep.START);
            onAnotherThread(() -> {
                Luge.nameThread("helper");
                Luge.flow("job", 7, FlowStep.STEP);
                Luge.flow("job", 7, FlowStep.END);
                range.stop();
            });
            fails(IllegalStateException.class, range::stop);
        }
        Luge.mark(SLED);
        Luge.counter("depth", 2.5);
        Luge.customEvent("packet", new byte[] {(byte) 0xde, (byte) 0xad, 0});
        new EventType("request", new Field("id", ValueType.INT), new Field("size", ValueType.UINT),
                new Field("share", ValueType.DOUBLE), new Field("path", ValueType.TEXT),
                new Field("digest", ValueType.BYTES), new Field("at", ValueType.POINTER))
                .record(-7, -1L, 0.25, SLED, new byte[] {1, 2}, 0xbeef);
    }

    static void control(boolean records) {
        for (Scope scope : EnumSet.of(Scope.PROCESS, Scope.THIS_THREAD)) {
            try (Pause pause = Luge.paused(scope)) {
                Luge.paused(scope).close();
                check(!Luge.isRecording());
                Luge.mark("hidden");
            }
        }
        Luge.pause();
        Luge.mark("hidden");
        Luge.resume();
        Luge.mark("resumed");

        EnumSet<Kind> before = Luge.kinds();
        for (Kind kind : Kind.values()) {
            check(Kind.parse(kind.name().toLowerCase(java.util.Locale.ROOT)).equals(EnumSet.of(kind)));
        }
        Luge.setKinds(EnumSet.complementOf(Kind.parse("counter")));
        check(Luge.kinds().contains(Kind.PHASE) && !Luge.kinds().contains(Kind.COUNTER));
        check(Luge.isRecording(Kind.PHASE) == records && !Luge.isRecording(Kind.COUNTER));
        Luge.counter("unchosen", 1);
        Luge.mark("chosen");
        Luge.setKinds(before);

        if (records) {
            Luge.snapshot(Path.of("early.trace"));
        } else {
            fails(IllegalStateException.class, () -> Luge.snapshot("early.trace"));
        }
        Luge.mark("late");
    }

    static void misuse() {
        Field id = new Field("id", ValueType.INT);
        fails(IllegalStateException.class, () -> Phase.named("never started").stop());
        fails(NullPointerException.class, () -> Luge.phase(null));
        fails(NullPointerException.class, () -> Luge.mark(null));
        fails(NullPointerException.class, () -> Luge.customEvent("packet", null));
        fails(NullPointerException.class, () -> Luge.annotate("key", (String) null));
        fails(IllegalArgumentException.class, () -> Luge.mark("cut\0short"));
        fails(IllegalArgumentException.class, () -> new EventType("twice", id, id));
        fails(IllegalArgumentException.class, () -> new EventType("one", id).record());
        fails(IllegalArgumentException.class, () -> new EventType("one", id).record("text"));
        fails(IllegalArgumentException.class, () -> new EventType("one", id).record((Object) null));
        fails(IllegalArgumentException.class, () -> Kind.parse("phase,nonsense"));
        fails(LugeException.class, () -> new Tracer("/dev/null/trace"));
    }

    public static void main(String[] arguments) throws Exception {
        try (Tracer tracer = arguments[0].equals("tracer") ? new Tracer(Path.of("tour.trace")) : null) {
            Luge.nameThread("conductor");
            misuse();
            phases();
            events();
            control(!arguments[0].equals("unrecorded"));
        }
    }
}

// Usage: Ppaml SCENE... Prints, for each scene, what it threw and the ancestors of that.
import com.galois.ppaml.tracer.*;
import java.util.ArrayList;
import java.util.List;

public class Ppaml {
    // Callers name these through the public classes.
    static final Class<?>[] INHERITED = {Tracer.ClosedException.class, Phase.OpenedException.class};

    static Tracer work(Tracer tracer) {
        Phase outer = tracer.createPhase("outer");
        try (Phase inner = tracer.createPhase("in\"ner")) {
            outer.start();
            inner.start();
            inner.start();
            inner.stop();
            inner.stop();
            outer.stop();
        }
        return tracer;
    }

    static void play(String scene) throws Exception {
        if (scene.equals("plain")) work(new Tracer("report")).close();
        if (scene.equals("explicit")) work(new ExplicitlyConfiguredTracer("explicit")).close();
        if (scene.equals("environment")) work(new EnvironmentConfiguredTracer()).close();
        if (scene.equals("unclosed")) work(new Tracer("unclosed"));
        if (scene.equals("missing-folder")) new Tracer("missing/folder/base").close();
        if (scene.equals("null-base")) new Tracer(null);
        if (scene.equals("empty-base")) new Tracer("");
        if (scene.startsWith("phase:")) misusePhase(scene.substring(6));
    }

    static void misusePhase(String how) throws Exception {
        Tracer tracer = new Tracer("misused");
        Phase phase = tracer.createPhase("phase");
        if (how.equals("dead-recorder")) {
            System.out.println("ready");
            System.in.read();
            for (int i = 0; i < 100_000_000; i++) {
                phase.start();
                phase.stop();
            }
        }
        if (how.equals("no-memory")) {
            for (List<Phase> kept = new ArrayList<>(); kept.size() < 10_000;) kept.add(tracer.createPhase("more"));
        }
        if (how.equals("stop-first")) phase.stop();
        if (how.equals("null-name")) tracer.createPhase(null);
        if (how.startsWith("closed-")) phase.close();
        if (how.startsWith("orphan-")) tracer.close();
        if (how.endsWith("-start")) phase.start();
        if (how.endsWith("-stop")) phase.stop();
        if (how.equals("closed-close")) phase.close();
        if (how.equals("orphan-create")) tracer.createPhase("late");
        if (how.equals("orphan-close")) tracer.close();
    }

    public static void main(String[] scenes) {
        for (String scene : scenes) {
            try {
                play(scene);
                System.out.println("nothing");
            } catch (Throwable thrown) {
                List<String> names = new ArrayList<>();
                for (Class<?> type = thrown.getClass(); type != Exception.class && type != Throwable.class;
                        type = type.getSuperclass()) {
                    names.add(type.getSimpleName());
                }
                System.out.println(String.join(" ", names));
            }
        }
    }
}

// Usage: PhaseLoop PHASES. Runs that many phases under a tracer, and prints the nanoseconds that they took, with
// the JIT compiler's warm-up.
import luge.Luge;
import luge.OpenPhase;
import luge.Tracer;

public class PhaseLoop {
    public static void main(String[] arguments) {
        long count = Long.parseLong(arguments[0]);
        try (Tracer tracer = new Tracer("trace")) {
            long start = System.nanoTime();
            for (long i = 0; i < count; i++) {
                try (OpenPhase phase = Luge.phase("step")) {
                }
            }
            System.out.println(System.nanoTime() - start);
        }
    }
}

// java -cp build/share/java/luge.jar examples/Phases.java && build/bin/luge stats phases.trace
import luge.EventType;
import luge.Field;
import luge.Luge;
import luge.OpenPhase;
import luge.Tracer;
import luge.ValueType;

public class Phases {
    static long stepsToOne(long number) {
        try (OpenPhase walk = Luge.phase("walk")) {
            long steps = 0;
            for (; number != 1; steps++) number = number % 2 == 0 ? number / 2 : 3 * number + 1;
            return steps;
        }
    }

    public static void main(String[] arguments) {
        EventType record = new EventType("record",
                new Field("number", ValueType.INT), new Field("steps", ValueType.INT));

        // The tracer is not needed under `luge record`.
        try (Tracer tracer = new Tracer("phases.trace"); OpenPhase search = Luge.phase("search")) {
            Luge.annotate("limit", 1000);
            long most = 0;
            for (long number = 1; number <= 1000; number++) {
                long steps = stepsToOne(number);
                if (steps <= most) continue;
                most = steps;
                record.record(number, steps);
            }
            System.out.println("The longest walk has " + most + " steps.");
        }
    }
}

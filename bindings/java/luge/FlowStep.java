package luge;

/** The place of a point in its flow. */
public enum FlowStep {
    START(1),
    STEP(2),
    END(3);

    final int code;

    FlowStep(int code) {
        this.code = code;
    }
}

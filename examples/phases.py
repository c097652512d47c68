# PYTHONPATH=build/lib/python python3 examples/phases.py && build/bin/luge stats phases.trace
import luge


@luge.phase("walk")
def steps_to_one(number: int) -> int:
    steps = 0
    while number != 1:
        number = number // 2 if number % 2 == 0 else 3 * number + 1
        steps += 1
    return steps


record = luge.EventType("record", {"number": int, "steps": int})

# The tracer is not needed under `luge record`.
with luge.Tracer("phases.trace"), luge.phase("search"):
    luge.annotate("limit", 1000)
    most = 0
    for number in range(1, 1001):
        steps = steps_to_one(number)
        if steps > most:
            most = steps
            record.record(number, steps)
    print(f"The longest walk has {most} steps.")

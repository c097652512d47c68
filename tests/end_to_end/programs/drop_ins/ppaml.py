"""Usage: ppaml.py SCENE... Prints, for each scene, what it raised and the ancestors of that."""

import contextlib
import sys

from ppamltracer import Phase, Tracer


def work(tracer: Tracer) -> None:
    with tracer.create_phase("outer") as outer, Phase(tracer, b'in"ner') as inner:
        again = inner.running()
        with contextlib.suppress(KeyError), outer.running(), again, again:
            raise KeyError


def play(scene: str) -> None:
    bases = {"plain": "report", "environment": None, "missing-folder": "missing/folder/base"}
    if scene in bases:
        with Tracer(bases[scene]) as tracer:
            work(tracer)
    elif scene == "too-many":
        with contextlib.ExitStack() as tracers:
            for number in range(16):
                tracers.enter_context(Tracer(f"many{number}"))
    elif scene == "unopened-tracer":
        work(Tracer("unopened"))
    else:
        with Tracer("misused") as tracer:
            misuse_phase(tracer.create_phase("phase"), scene)


def misuse_phase(phase: Phase, scene: str) -> None:
    running = phase.running()
    if scene == "undefined-phase":
        running.__enter__()
    with phase:
        running.__exit__()


for argument in sys.argv[1:]:
    try:
        play(argument)
        print("nothing")
    except Exception as error:
        print(*(ancestor.__name__ for ancestor in type(error).__mro__[:-3]))

"""Programs that one recording starts again and again, as a build or a script does."""

from running import output_of


def test_a_known_program_starts_without_the_recorder(luge, build):
    program = build("flight.c")
    luge.record("sh", "-c", f"{program}; {program}; kill -STOP $PPID; {program} early; kill -CONT $PPID")
    assert luge.calls()["early"] == 1
    assert luge.is_whole()


def test_a_program_that_is_overwritten_gets_new_probes(luge, build):
    first, second = build("flight.c", output="first"), build("flight.c", "-O0", output="second")
    luge.record("sh", "-c", f"cp {first} app; ./app early; ./app early; cp {second} app; ./app late; ./app late")
    calls = luge.calls()
    assert (calls["early"], calls["late"]) == (2, 2)
    assert luge.ask("info")["gaps"] == []


def test_counts_stay_exact_when_later_runs_start_with_demoted_functions(luge, build):
    program = build("flight.c")
    luge.record("sh", "-c", f"{program} steps=3000000; for n in 1 2 3 50 700 9000; do {program} steps=$n; done")
    step = luge.row("step")
    assert step["calls"] == luge.calls_by_path()["main;churn;step"] == 3_009_756 > step["timed_calls"]


def test_code_keeps_the_name_of_its_file(luge, folder):
    script = "for n in 1 2 3; do grep ' r-xp .* /' /proc/self/maps | grep -v libluge | sed 's/.* //' | uniq; done"
    assert luge.record("sh", "-c", script) == output_of(["sh", "-c", script], folder)

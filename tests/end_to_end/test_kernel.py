"""What the kernel tells: time off the CPU, the counters of processes, and sampled stacks."""

import gzip
import time

import pytest

from kernel import need_perf_events
from perfetto_engine import PERFETTO_QUERY, need_perfetto
from running import output_of, run

# Of the CPU, in each of the three stages of sampled.c.
STAGE_S = 0.25


def sampled_paths(luge):
    """The rows of `luge tree` by their paths, in which a frame that only samples know ends in a question mark."""
    paths, rows = {}, luge.ask("tree")["rows"]
    for row in rows:
        row["path"] = (rows[row["parent"]]["path"] + ";" if row["depth"] else "") + row["name"]
        row["path"] += "?" if row["kind"] == "sample" else ""
        paths[row["path"]] = row
    return paths


def samples_at(paths, start, ending):
    return sum(row["samples"] for path, row in paths.items() if path.startswith(start) and path.endswith(ending))


def assert_rate(counts, rate, elapsed_s):
    """Checks the samples of stages of sampled.c by bounds that hold on a busy machine too.

    A host can take much of the time that its guest counts as CPU time, and samples can fall in probes or be dropped.
    But the stages run one after another, so together they never get more than the rate for the time that has passed.
    """
    assert min(counts) > rate * STAGE_S / 10 and sum(counts) <= rate * elapsed_s


def test_a_sleep_is_blocked_time_beside_its_call(luge, build):
    need_perf_events()
    luge.record(build("system_calls.c", "-w"), "grow")
    sleep = max(luge.ask("calls", "--only", "usleep")["rows"], key=lambda row: row["duration_ns"])
    blocks = luge.ask("calls", "--kinds", "sched", "--only", "blocked")["rows"]
    blocked = max(blocks, key=lambda row: row["duration_ns"])
    assert blocked["tid"] == sleep["tid"] and blocked["duration_ns"] > 150_000_000
    assert sleep["start_ns"] - 50_000 <= blocked["start_ns"]
    assert blocked["start_ns"] + blocked["duration_ns"] <= sleep["start_ns"] + sleep["duration_ns"] + 50_000
    assert {row["kind"] for row in luge.rows()} == {"function", "library"}
    assert [len(process["threads"]) for process in luge.ask("info")["processes"]] == [1]


def test_where_perf_is_forbidden_and_nothing_samples_it_says_so_once(luge, build, folder):
    program = build("system_calls.c", "-w")
    outcome = run([program, "without-perf", luge.path, "record", "--sample", "off", program, "files"], folder)
    assert outcome.status == 0 and outcome.err.count("perf_event_paranoid") >= 1
    assert outcome.err.count("time off the CPU was not recorded") == 1
    assert luge.is_whole() and luge.calls()["fsync"] == 1


def test_counters_follow_the_process(luge, build):
    luge.record(build("system_calls.c", "-w"), "grow")
    values = {}
    for row in luge.ask("calls", "--kinds", "counter")["rows"]:
        values.setdefault(row["name"], []).append(row["args"]["value"])
    assert 40 << 20 <= max(values["resident bytes"]) <= 60 << 20 and len(values["resident bytes"]) >= 3
    assert values["bytes written"][-1] == 10_000
    for rising in "CPU seconds", "page faults", "bytes written":
        assert values[rising] == sorted(set(values[rising])) and values[rising][-1] > 0


def test_perfetto_has_arguments_counters_time_off_the_cpu_and_arrows(luge, build, folder):
    need_perf_events()
    need_perfetto(folder)
    holder = int(luge.record(build("locks.cpp", "-std=c++17")))
    assert luge.run("export", "--skip", "std::*", "-o", "run.pftrace").status == 0

    def query(text):
        return [line.split("\t") for line in output_of([PERFETTO_QUERY, "run.pftrace", text], folder).splitlines()[1:]]

    arrows = query("""SELECT waker.name, thread.tid, wait.name, extract_arg(wait.arg_set_id, 'debug.name')
        FROM flow JOIN slice waker ON waker.id = slice_out JOIN slice woken ON woken.id = slice_in
        JOIN slice wait ON wait.id = woken.parent_id
        JOIN thread_track ON thread_track.id = waker.track_id JOIN thread USING (utid) WHERE wait.dur > 4e6""")
    for arrow in [("pthread_mutex_unlock", "pthread_mutex_lock", "plain_mutex"), ("sem_post", "sem_wait", "tokens"),
                  ("pthread_rwlock_unlock", "pthread_rwlock_wrlock", "shared_mutex"),
                  ("pthread_cond_signal", "pthread_cond_wait", "ready"),
                  ("pthread_barrier_wait", "pthread_barrier_wait", "meeting")]:
        assert [arrow[0], str(holder), *arrow[1:]] in arrows
    [[blocked, counters]] = query("""SELECT (SELECT count(*) FROM slice WHERE name = 'blocked' AND dur > 4e6),
        (SELECT count(*) FROM counter JOIN counter_track t ON t.id = track_id WHERE t.name = 'resident bytes')""")
    assert int(blocked) >= 12 and int(counters) > 0


def test_samples_show_the_inside_of_counted_inlined_and_untraced_code(luge, build, folder):
    need_perf_events()
    program = build("sampled.c", "-g")
    start = time.monotonic()
    luge.record("--sample", "1000", "--skip", "compare", program)
    elapsed_s = time.monotonic() - start
    paths = sampled_paths(luge)
    assert_rate([samples_at(paths, "main;calls_tiny;", "calls_tiny;tiny"),
                 samples_at(paths, "main;has_inlined;", "has_inlined;churn?"),
                 samples_at(paths, "sorts;", ";compare?;churn?")], 1000, elapsed_s)
    assert any(path.startswith("sorts;qsort") for path in paths)
    # Their time comes out of their callers'.
    inlined, caller = paths["main;has_inlined;churn?"], paths["main;has_inlined"]
    assert inlined["calls"] == 0 and inlined["total_ns"] + caller["self_ns"] <= caller["total_ns"]

    assert "main;has_inlined;churn [sample] " in output_of([luge.path, "export", "--format", "folded"], folder)
    assert ">churn [sample]<" in output_of([luge.path, "export", "--format", "flamegraph"], folder)
    assert luge.run("export", "-o", "run.pb.gz").status == 0
    assert b"churn [sample]" in gzip.decompress((folder / "run.pb.gz").read_bytes())


def test_a_static_program_can_be_sampled(luge, build):
    need_perf_events()
    program = build("sampled.c", "-g", "-static")
    start = time.monotonic()
    outcome = luge.run("record", "--sample", "500", program)
    elapsed_s = time.monotonic() - start
    assert outcome.status == 0 and "only sampled" in outcome.err and "exited with status 0" in outcome.err
    paths = sampled_paths(luge)
    assert_rate([samples_at(paths, "", "main?;calls_tiny?;tiny?"), samples_at(paths, "", "main?;has_inlined?;churn?")],
                500, elapsed_s)
    assert any(";sorts?;" in path and path.endswith("compare?;churn?") for path in paths)
    assert luge.ask("info")["processes"][0]["end"]["code"] == 0


@pytest.mark.parametrize("rate", ["0", "fast", "1000000", "-5"])
def test_a_bad_rate_is_refused(luge, rate):
    outcome = luge.run("record", f"--sample={rate}", "true")
    assert outcome.status == 125 and "from 1 to 10,000" in outcome.err

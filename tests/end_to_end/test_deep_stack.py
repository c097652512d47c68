"""A stack that is deeper than the limit gets an answer or a refusal, and never exhausts memory."""

import json
import os

from running import run

LEVELS = 2_500_000


def test_every_command_answers_or_names_the_limit(luge, folder, build):
    def capped(*command, kilobytes=2_000_000):
        # On one core, since each thread takes address space of its own.
        script = f'ulimit -v {kilobytes} && exec taskset -c "$0" "$@"'
        return run(["sh", "-c", script, str(min(os.sched_getaffinity(0))), luge.path, *command], folder)

    luge.record("--all", "--sample", "off", build("dive.c"), str(LEVELS))
    listed = capped("calls", "-n", "20", "--only", "dive", "--format", "json", kilobytes=1_000_000)
    rows = json.loads(listed.out)["rows"]
    assert [(row["depth"], row["ending"]) for row in rows] == [(depth, "returned") for depth in range(20)]
    assert capped("info").status == capped("scrub").status == 0
    for command in ["stats"], ["last"], ["why", "dive"], ["export", "-o", "run.json"]:
        outcome = capped(*command)
        assert outcome.status == 1 and "more than 2,000,000 calls deep" in outcome.err, (command, outcome.err)
    assert not (folder / "run.json").exists()

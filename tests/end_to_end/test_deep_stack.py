"""A stack that is deeper than the limit gets an answer or a refusal, and never exhausts memory."""

import json
import os

from running import run
from view_server import viewing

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


def test_the_viewer_shows_the_outer_levels_and_says_so(luge, build):
    luge.record("--all", "--sample", "off", build("dive.c"), "200000")
    with viewing(luge) as server:
        trace = server.indexed()
        assert max(lane["rows"] for lane in trace["lanes"]) == 50_000
        assert trace["defects"] == ["the timeline shows only the outermost 50,000 levels of a stack"]
        assert server.calls()["dive"] == 200_000

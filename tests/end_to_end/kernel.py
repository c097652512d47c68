"""Skips the tests that need the kernel's records where it withholds them."""

from unittest import SkipTest

from luge_command import Luge


def need_perf_events(luge: Luge) -> None:
    outcome = luge.run("record", "-o", "probe.trace", "true")
    if "perf_event" in outcome.err:
        raise SkipTest("this machine forbids perf_event_open")

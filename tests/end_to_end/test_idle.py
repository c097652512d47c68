"""Which waits are idle, in programs whose shape is known."""

import pytest

from confined import CONFINED
from running import output_of


@pytest.fixture
def record(luge, build):
    program = build("waits.cpp")

    def run_shape(*arguments, prefix=()):
        output_of([*prefix, luge.path, "record", "-q", program, *arguments], luge.folder)
    return run_shape


def idle_share(luge, *arguments):
    """Of the time that was blocked in anything but a lock."""
    rows = [row for row in luge.rows(*arguments) if row["blocked_ns"] and "mutex" not in row["name"]]
    return sum(row["idle_ns"] for row in rows) / sum(row["blocked_ns"] for row in rows)


@pytest.mark.parametrize("prefix", [(), CONFINED], ids=["plain", "confined"])
def test_waits_for_the_next_round_or_the_next_job_are_idle(luge, record, prefix):
    shares = {}
    for shape in "relative absolute until timeout timedwait timer pool run_one naps reader epoll".split():
        record(shape, prefix=prefix)
        shares[shape] = idle_share(luge)
    assert {shape: share for shape, share in shares.items() if share < 0.9} == {}


@pytest.mark.parametrize("prefix", [(), CONFINED], ids=["plain", "confined"])
def test_waits_within_a_request_are_not(luge, record, prefix):
    shares = {}
    for shape, request in [("sleep", "request_sleep"), ("back_off", "request_back_off"), ("future", "request_future"),
                           ("reply", "request_pool"), ("poll", "request_poll"), ("read", "request_read"),
                           ("slow_jobs", "slow_job"), ("start_up", "start_up")]:
        record(shape, prefix=prefix)
        shares[shape] = idle_share(luge, "--under", request)
    assert shares == dict.fromkeys(shares, 0)


def test_a_wait_for_a_lock_is_never_idle(luge, record):
    record("lock")
    lock = luge.row("pthread_mutex_lock")
    assert lock["blocked_ns"] > 0 and lock["idle_ns"] == 0


def test_a_delay_beside_a_sleep_to_a_fixed_rate_is_not_idle(luge, record):
    record("delayed", "500", "0", "2000")
    sleep = luge.row("usleep")
    assert sleep["blocked_ns"] - sleep["idle_ns"] > 0.9 * 40 * 2e6 and sleep["idle_ns"] > 0


@pytest.mark.parametrize("shape, request_name", [("run_one", None), ("relative", None), ("future", "request_future")])
def test_a_time_range_has_the_same_verdict(luge, record, shape, request_name):
    record(shape)
    calls = luge.ask("calls", "--only", "compute")["rows"]
    times = ["--from", f"{calls[5]['start_ns']}ns", "--to", f"{calls[35]['start_ns']}ns"]
    if request_name:
        assert idle_share(luge, *times, "--under", request_name) < 0.2
    else:
        assert idle_share(luge, *times) > 0.8

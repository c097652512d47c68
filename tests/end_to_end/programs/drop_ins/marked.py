"""Uses the Python interfaces of ROCTx and of rocprofiler-systems."""

import sys
import threading

import rocprofsys
import roctx
from rocprofsys.user import region
from roctx.context_decorators import RoctxProfiler, RoctxRange


@RoctxRange("fib")
def marked_fib(n: int) -> int:
    return n if n < 2 else marked_fib(n - 1) + marked_fib(n - 2)


def use_roctx() -> None:
    print(roctx.rangePush("outer"), roctx.rangePush("inner"), roctx.rangePop(), marked_fib(3))
    roctx.mark("mark")
    handover = roctx.rangeStart("handover")
    print(roctx.rangePop(), roctx.rangePop(), handover)
    helper = threading.Thread(target=roctx.rangeStop, args=[handover])
    helper.start()
    helper.join()
    roctx.profilerPause(roctx.getThreadId())
    with RoctxRange("paused"), RoctxRange(None):
        pass
    with RoctxProfiler(roctx.getThreadId()), RoctxRange("resumed"):
        pass
    roctx.mark("paused")


def fib(n: int) -> int:
    return n if n < 2 else fib(n - 1) + fib(n - 2)


def leaf() -> None:
    pass


def fail() -> None:
    raise ValueError


@rocprofsys.noprofile()
def hidden() -> None:
    leaf()


def noisy() -> None:
    leaf()


@rocprofsys.profile()
def work() -> None:
    with region("sum"):
        print(fib(3))
    hidden()
    noisy()
    helper = threading.Thread(target=leaf)
    helper.start()
    helper.join()
    fail()


def use_rocprofsys() -> None:
    rocprofsys.config.exclude_functions += ["^noisy$"]
    rocprofsys.config.restrict_modules = ["marked.py"]
    leaf()
    try:
        work()
    except ValueError:
        leaf()
    assert sys.getprofile() is None and rocprofsys.is_initialized() and rocprofsys.user.pop_region("none") != 0


if __name__ == "__main__":
    globals()[sys.argv[1]]()

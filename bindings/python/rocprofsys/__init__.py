"""The Python interface of rocprofiler-systems, served by Luge.

    @rocprofsys.profile()
    def run():
        with rocprofsys.user.region("load"):
            ...
"""

from . import profiler, user
from ._session import finalize, initialize, is_finalized, is_initialized
from .profiler import Config, FakeProfiler, Profiler, config, noprofile, profile

__all__ = [
    "Config", "FakeProfiler", "Profiler", "config", "finalize", "initialize", "is_finalized", "is_initialized",
    "noprofile", "profile", "profiler", "user",
]

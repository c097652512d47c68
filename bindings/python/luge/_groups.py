"""Phases of a group, for the packages that serve other tools' interfaces."""

import functools

from . import _luge


@functools.lru_cache(maxsize=10_000)
def group_phase(group: str, name: str) -> _luge.Phase:
    return _luge.group_phase(group, name)

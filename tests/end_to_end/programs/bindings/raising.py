"""What pytest.raises does, without the time that importing pytest takes."""

import contextlib
from collections.abc import Iterator


@contextlib.contextmanager
def raises(expected: type[Exception]) -> Iterator[None]:
    try:
        yield
    except expected:
        return
    raise AssertionError(f"no {expected.__name__}")

"""The script that runs SQL on an export in Perfetto's own engine."""

from pathlib import Path
from unittest import SkipTest

from running import run

PERFETTO_QUERY = Path(__file__).resolve().parents[1] / "formats/tools/perfetto-query"
UNAVAILABLE = 77


def need_perfetto(folder: Path) -> None:
    install = run([PERFETTO_QUERY, "--install"], folder)
    if install.status == UNAVAILABLE:
        raise SkipTest(install.err.splitlines()[-1])
    assert install.status == 0, install.err

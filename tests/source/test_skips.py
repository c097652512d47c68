"""scripts/count-skips, on what CTest and pytest really write."""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

CASES = """
import unittest, pytest
def test_passes(): print("x" * 5000)
@pytest.mark.parametrize("number", range(3))
def test_skips(number): pytest.skip("no compiler: none at all")
def test_raises(): raise unittest.SkipTest("no device")
"""
TESTS = f"""
add_test(cases {sys.executable} -B -m pytest -q -s -c {ROOT}/setup.cfg test_cases.py)
add_test(unit printf "[ RUN      ] A.B\\\\na.cpp:7: Skipped\\\\nno device\\\\n[  SKIPPED ] A.B\\\\n")
add_test(viewer echo "Skipped: no browser")
add_test(passes echo "Skipped: only a word in its output")
set_tests_properties(unit viewer PROPERTIES SKIP_REGULAR_EXPRESSION Skipped)
"""


def test_single_cases_and_whole_tests_are_counted_by_reason(tmp_path):
    (tmp_path / "test_cases.py").write_text(CASES)
    (tmp_path / "CTestTestfile.cmake").write_text(TESTS)
    subprocess.run(["ctest", "--output-junit", "results.xml", "--test-output-size-passed", "100000"],
                   cwd=tmp_path, check=True)
    counted = subprocess.check_output([ROOT / "scripts/count-skips", tmp_path / "results.xml"], text=True)
    assert counted.splitlines() == [
        "Skipped tests: 6",
        "     3  no compiler: none at all (cases)",
        "     2  no device (cases and 1 more)",
        "     1  no browser (viewer)"]

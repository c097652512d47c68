"""A program that uses the vendor's own marker libraries needs no rebuild."""

from c_api import own_rows
from running import output_of


def test_their_calls_are_recorded_and_give_the_same_results(luge, build):
    build("foreign_markers.c", "-DLIBRARY", "-shared", "-fPIC", output="libvendor.so")
    program = build("foreign_markers.c")
    assert luge.record(program) == output_of([program], luge.folder) == "0 1 0 -1 1\n"
    rows = own_rows(luge)
    assert [(row["name"], row["module"], row["args"].get("value")) for row in rows] == [
        ("outer", "roctx", None), ("range", "roctx", None), ("region", "rocprofsys", None), ("ratio", None, 0.5),
        ("file", None, "a.txt"), ("mark", "roctx", None), ("progress", "rocprofsys", None), ("resumed", "roctx", None)]
    assert {row["ending"] for row in rows} == {"returned"}
    assert luge.ask("info")["processes"][0]["threads"][0]["name"] == "named"

"""Values that identify work: recording them through pointers, and choosing, grouping and explaining by them."""

from pathlib import Path

import pytest

from running import output_of, tool

SOURCE = Path(__file__).parent / "programs/service.cpp"
SLOW_NS = 20e6


@pytest.fixture
def service(build):
    return build("service.cpp", "-g", "-w")


def recorded(luge, name):
    return [row["args"] for row in luge.ask("calls", "--only", name)["rows"]]


@pytest.mark.parametrize("command", ["g++ -O2", "g++ -O0 -gsplit-dwarf", "g++ -O2 -gdwarf-4 -no-pie", "clang++ -O0"])
def test_fields_are_read_through_pointers(luge, folder, command):
    compiler, *flags = command.split()
    output_of([tool(compiler), "-std=c++17", "-g", "-w", *flags, SOURCE, "-o", "service"], folder)
    fields = ("r->uri.data, r->method,r->connection->port,r->connection->peer,r->parent->method,r->handler,r->user,"
              "r->retries,r->offset,r->sizes[2],tag[:tag_length],*tag")
    luge.record("--args", f"handle@{fields}", "--args", "log_line@level,text,to->port",
                "--args", "*repeat*", "./service")
    calls = recorded(luge, "handle")
    assert calls[49] == {
        "r->uri.data": "/report", "r->method": "kPost", "r->connection->port": 8080, "r->connection->peer": "10.0.0.7",
        "r->parent->method": None, "r->handler": "render(int)", "r->user": "a user with a long name", "r->retries": 5,
        "r->offset": -7, "r->sizes[2]": 49, "tag": "blue", "*tag": ord("b"), "result": 200}
    assert (calls[0]["r->parent->method"], calls[0]["r->user"], calls[0]["r->uri.data"]) == (None, "ann", "/item/0")
    [line] = recorded(luge, "log_line")
    assert (line["level"], line["text"], line["to->port"]) == ("warn", "disk", 8080)
    assert [(call["times"], call["result"]) for call in recorded(luge, "*repeat*")] == [(3, 4), (4, 11)]
    assert "r->parent->method=?" in luge.run("calls", "--only", "handle").out


@pytest.mark.parametrize("path, message", [
    ("r->urii.data", "'r' has no field 'urii'; did you mean 'uri'?"), ("request", "there is no parameter 'request'"),
    ("tag_length->x", "'tag_length' is no structure"), ("r->sizes[3]", "has no element 3"),
    ("tag[:r]", "the length 'r' is no whole number")])
def test_a_path_that_leads_nowhere_is_named_and_its_value_unknown(luge, service, path, message):
    outcome = luge.run("record", "--args", f"handle@{path},r->method", service)
    assert outcome.status == 0 and message in outcome.err
    assert recorded(luge, "handle")[0] == {path: None, "r->method": "kGet", "result": 200}


@pytest.mark.parametrize("path, message", [
    ("r->", "a field's name should come after 'r->', and not the end"),
    ("r->uri..data", "after 'r->uri.', and not '.data'"),
    ("r[x]", "a number should come after 'r['"), ("r+1", "should come after 'r', and not '+1'")])
def test_a_malformed_path_is_refused_before_the_program_runs(luge, path, message):
    outcome = luge.run("record", "--args", f"handle@{path}", "echo", "ran")
    assert (outcome.status, outcome.out) == (125, "") and message in outcome.err


def test_calls_are_grouped_chosen_and_explained_by_a_value(luge, service):
    luge.record("--all", "--args", "handle@r->uri.data,r->user,r->sizes[2]", service)

    rows = luge.ask("stats", "--by", "r->uri.data")["rows"]
    assert {row["value"]: row["calls"] for row in rows} == {"/report": 8, **{f"/item/{n}": 48 for n in range(4)}}
    assert rows[0]["value"] == "/report" and rows[0]["min_ns"] > 0.9 * SLOW_NS
    rows = luge.ask("stats", "--by", "r->uri.data", "--ignore-literals", "--sort", "calls")["rows"]
    assert [(row["value"], row["calls"]) for row in rows] == [("/item/?", 192), ("/report", 8)]
    assert "/report" in luge.run("stats", "--by", "r->uri.data").out.splitlines()[1]

    def calls_where(*tests):
        return {name.split("(")[0]: calls for name, calls in luge.calls(*(f"--where={test}" for test in tests)).items()}

    assert calls_where("r->uri.data=/report") == {"handle": 8, "render": 8, "usleep": 8}
    assert calls_where('r->uri.data = "/item/[01]"') == {"handle": 96, "look_up": 96}
    assert calls_where("r->sizes[2]>=100", "r->user!=ann")["handle"] == 50
    assert calls_where("r->sizes[2]<50", "requested_ns=20000000") == {"usleep": 2}
    assert len(luge.ask("calls", "--where", "r->sizes[2]=24")["rows"]) == 3
    tree = luge.ask("tree", "--where", "r->sizes[2]=24")
    assert tree["rows"][0]["name"].startswith("handle") and tree["traced_ns"] == tree["rows"][0]["total_ns"]

    why = luge.ask("why", "handle", "--over", "15ms")
    assert [(each["key"], each["value"]) for each in why["common_values"]] == [("r->uri.data", "/report")]
    assert why["rows"][0]["example"]["args"]["r->uri.data"] == "/report"
    assert 'r->uri.data="/report"' in luge.run("why", "handle").out

    for words, message in [(["--by", "r->uri.dat"], "did you mean 'r->uri.data'"),
                           (["--where", "x=1"], "has a value 'x'"),
                           (["--where", "r->user"], "compares nothing"), (["--where", "result>a"], "a number should"),
                           (["--where", "r->user=nobody"], "choose other values")]:
        outcome = luge.run("stats", *words)
        assert outcome.status != 0 and message in outcome.err, words


def test_phases_are_grouped_and_chosen_by_their_annotations(luge, folder):
    (folder / "app.py").write_text("""import luge
for number in range(30):
    with luge.phase("request"):
        with luge.phase("parse"):
            pass
        if number > 0:
            luge.annotate("tenant", "ab"[number % 2])
""")
    luge.record("--kinds", "phase", tool("python3"), "-B", "app.py",
                env={"PYTHONPATH": str(luge.path.parents[1] / "lib/python")})
    assert {row["value"]: row["calls"] for row in luge.ask("stats", "--by", "tenant")["rows"]} == {
        "a": 14, "b": 15, None: 1}
    assert luge.calls("--where", "tenant=a") == {"request": 14, "parse": 14}

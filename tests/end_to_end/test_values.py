"""Values that identify work: recording them through pointers, and choosing, grouping and explaining by them."""

from pathlib import Path

import pytest

from running import output_of, tool
from toolchains import need_toolchain
from view_server import viewing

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


@pytest.mark.parametrize("command", [
    "g++ -O2", "g++ -O2 -D_GLIBCXX_USE_CXX11_ABI=0", "clang++ -O0 -stdlib=libc++", "clang++ -O2 -stdlib=libc++",
    "clang++ -O0 -stdlib=libc++ -fstandalone-debug",
    # The library's own code has the usual layout, so none of it may be used.
    "clang++ -O0 -stdlib=libc++ -D_LIBCPP_ABI_ALTERNATE_STRING_LAYOUT -D_LIBCPP_DISABLE_EXTERN_TEMPLATE"])
def test_the_strings_of_each_library_are_text_whether_short_or_long(luge, folder, command):
    if "libc++" in command:
        need_toolchain("libc++")
    compiler, *flags = command.split()
    output_of([tool(compiler), "-std=c++17", "-g", *flags, SOURCE.with_name("strings.cpp"), "-o", "strings"], folder)
    paths = ["referred", "copied", "viewed", "order->item", "order->notes[1]", "order->after", "last"]
    printed = luge.record("--args", "place@" + ",".join(paths), "--args", "take_wrong@*text", "./strings").splitlines()
    calls = recorded(luge, "place")
    assert ["|".join(str(call[path]) for path in paths) for call in calls] == printed[:-1] and len(calls) == 41
    assert [call["result"] for call in calls] == [line.split("|")[0] + "!" for line in printed[:-1]]
    assert recorded(luge, "take_wrong") == [{"*text": None}]


@pytest.mark.parametrize("level", ["0", "2"])
def test_paths_go_through_rusts_shared_pointers_and_end_with_its_bytes(luge, folder, level):
    output_of([tool("rustc"), "-g", f"-Copt-level={level}", SOURCE.with_name("shared.rs")], folder)
    paths = ["r.connection.port", "r.local.peer", "r.tag", "r.body", "r.head", "r.is_last"]
    printed = luge.record("--args", "shared::handle@" + ",".join(paths), "./shared").splitlines()
    assert [" ".join(str(call[path]) for path in paths) for call in recorded(luge, "shared::handle")] == printed
    assert [luge.calls("--where", f"r.is_last={word}")["shared::handle"] for word in ("true", "false")] == [1, 4]


def test_without_dwarf_fields_are_read_at_their_offsets(luge, build):
    fields = "ptr r,ulong size=r+8,str uri=r+0x10[:size],ptr to=r+24,int port=to+0,ptr up=r+32,int method=up+0,str tag"
    luge.record("--args", f"handle@{fields}->int", build("service.cpp", "-w"))
    calls = recorded(luge, "handle")
    assert [call["uri"] for call in calls] == ["/report" if n % 25 == 24 else f"/item/{n % 4}" for n in range(200)]
    assert {(call["port"], call["method"], call["tag"], call["result"]) for call in calls} == {
        (8080, None, "blue-green", 200)}
    for fields, message in [("ptr r,int n=s+8", "no ptr called 's'"), ("ptr r,int n=r+x", "'r+x' is not a pointer and"),
                            ("ptr r,str s=r+8[:r]", "no whole number called 'r'")]:
        outcome = luge.run("record", "--args", f"handle@{fields}", "echo", "ran")
        assert (outcome.status, outcome.out) == (125, "") and message in outcome.err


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
    assert calls_where("requested_ns=20,000,000", "\tr->sizes[2] < 50\r") == {"usleep": 2}
    rows = luge.ask("stats", "--by", "r->sizes[2]", "--sort", "name")["rows"]
    assert [row["value"] for row in rows] == list(range(200))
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
                           (["--where", "result>1", "--where", "r->user=nobody"], "'r->user=nobody' holds for no call"),
                           (["--where", "r->user=nobody"], "such as a user with a long name, ann")]:
        outcome = luge.run("stats", *words)
        assert outcome.status != 0 and message in outcome.err, words


def test_the_viewer_shows_only_the_calls_with_a_value(luge, service):
    luge.record("--all", "--sample", "off", "--args", "handle@r->uri.data,r->sizes[2]", service)
    with viewing(luge, "--where", "r->uri.data=/report") as server:
        assert server.indexed()["filter"] == "--where 'r->uri.data=/report'"
        calls = {name.split("(")[0]: calls for name, calls in server.calls().items()}
        assert (calls["handle"], calls["render"], calls.get("look_up", 0)) == (8, 8, 0)

        picture = server.picture()
        [thread] = [lane["id"] for lane in server.indexed()["lanes"] if lane["type"] == "thread"]
        rows = [row for row in picture["rows"] if row["lane"] == thread]
        labels = {name["id"]: name["label"] for name in picture["names"]}
        drawn = {(row["depth"], labels[name]) for row in rows for name in row["names"]}
        assert {each for each in drawn if each[1] in ("main", "handle", "render", "look_up")} == {
            (0, "handle"), (1, "render")}

        numbers, time = [], 0
        while place := server.ask("find", match="handle", time=time)["place"]:
            call = server.ask("call", **place)
            assert call["callers"] == []
            numbers += [int(each["value"]) for each in call["arguments"] if each["key"] == "r->sizes[2]"]
            time = call["end_ns"]
        assert numbers == list(range(24, 200, 25))
    for test, message in ("r->uri.data=/none", "choose other"), ("r->uri.dat=/", "did you mean 'r->uri.data'"):
        outcome = luge.run("view", "--no-open", "--where", test)
        assert outcome.status != 0 and message in outcome.err


def test_each_command_that_reads_calls_chooses_by_a_value(luge, folder, service):
    luge.record("--all", "--sample", "off", "--args", "handle@r->uri.data", service)
    commands = [["stats"], ["tree"], ["calls", "-n", "0"], ["last"], ["sql", "SELECT DISTINCT name FROM calls"],
                ["diff", "luge.trace", "luge.trace", "--format", "json"],
                ["export", "--format", "chrome", "-o", "-"],
                ["export", "--format", "folded", "--value", "calls", "-o", "-"]]
    for command in commands:
        for uri, shown, hidden in ("/report", "render", "look_up"), ("/item/*", "look_up", "render"):
            text = output_of([luge.path, *command, "--where", f"r->uri.data={uri}"], folder)
            assert shown in text and hidden not in text, command


def test_phases_are_grouped_and_chosen_by_their_annotations(luge, folder):
    (folder / "app.py").write_text("""import luge
for number in range(30):
    with luge.phase("request"):
        with luge.phase("parse"):
            pass
        if number > 0:
            luge.annotate("tenant", "ab"[number % 2])
""")
    env = {"PYTHONPATH": str(luge.path.parents[1] / "lib/python")}
    luge.record("--kinds", "phase", tool("python3"), "-B", "app.py", env=env)
    assert {row["value"]: row["calls"] for row in luge.ask("stats", "--by", "tenant")["rows"]} == {
        "a": 14, "b": 15, None: 1}
    assert luge.calls("--where", "tenant=a") == {"request": 14, "parse": 14}
    read = """import luge
print([row["calls"] for row in luge.open(where="tenant=b").stats(only="parse")])"""
    assert output_of([tool("python3"), "-B", "-c", read], folder, env) == "[15]\n"

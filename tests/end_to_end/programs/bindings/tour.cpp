// Usage: tour unrecorded|tracer|recorded. test_bindings.py has what it must record.
#include <cassert>
#include <luge/luge.hpp>
#include <thread>

using luge::Kind;
using luge::Kinds;
using luge::Status;

static const std::string sled = "größe 🛷";

template <class Action>
static Status thrown_by(Action action) {
    try {
        action();
    } catch (const luge::Error& error) {
        return error.status();
    }
    return Status::ok;
}

static void descend(int levels) {
    LUGE_PHASE("descend");
    if (levels == 1) throw levels;
    descend(levels - 1);
}

static void phases() {
    const luge::ScopedPhase outer("outer");
    luge::annotate("count", -3);
    luge::annotate("ratio", 0.5F);
    luge::annotate("label", sled);
    luge::annotate("empty", "");
    luge::annotate("raw", luge::Bytes{"\0\xff", 2});
    const luge::Phase inner("inner");
    for (int i = 0; i < 3; i++) {
        assert(inner.start() == Status::ok);
        assert(inner.stop() == Status::ok);
    }
    try {
        descend(3);
    } catch (int) {
    }
}

static void help(luge::Range /*stops_at_the_end*/) {
    luge::name_thread("helper");
    luge::flow("job", 7, luge::FlowStep::step);
    luge::flow("job", 7, luge::FlowStep::end);
}

static void events() {
    luge::Range range;
    range = luge::Range("handover");
    assert(range.status() == Status::ok);
    luge::flow("job", 7, luge::FlowStep::start);
    std::thread(help, std::move(range)).join();
    assert(range.stop() == Status::not_started);

    luge::mark(sled);
    luge::counter("depth", 2.5);
    luge::custom_event("packet", "\xde\xad", 3);
    const luge::EventType<int, uint64_t, double, std::string, luge::Bytes, void*> request(
        "request", "id", "size", "share", "path", "digest", "at");
    assert(request.record(-7, UINT64_MAX, 0.25, sled, {"\1\2", 2}, reinterpret_cast<void*>(0xbeef)) ==
           Status::ok);
}

static void control(bool records) {
    for (luge::Scope scope : {luge::Scope::process, luge::Scope::this_thread}) {
        const luge::ScopedPause pause(scope);
        { const luge::ScopedPause nested(scope); }
        assert(!luge::is_recording());
        luge::mark("hidden");
    }
    luge::pause();
    luge::mark("hidden");
    luge::resume();
    luge::mark("resumed");

    const Kinds before = luge::kinds();
    assert(Kinds::parse("phase,typed") == (Kind::phase | Kind::typed) && Kinds::parse("none").empty());
    luge::set_kinds(Kinds::parse("all") - Kind::counter);
    assert(luge::kinds().contains(Kind::python | Kind::phase) && !luge::kinds().contains(Kind::counter));
    assert(luge::is_recording(Kind::phase) == records && !luge::is_recording(Kind::counter));
    luge::counter("unchosen", 1);
    luge::mark("chosen");
    luge::set_kinds(before);

    assert(thrown_by([] { luge::snapshot("early.trace"); }) == (records ? Status::ok : Status::closed));
    luge::mark("late");
}

static void misuse() {
    assert(luge::Phase("never started").stop() == Status::not_started);
    assert(luge::ScopedPhase(nullptr).status() == Status::bad_argument);
    assert(luge::Range(nullptr).status() == Status::bad_argument);
    assert(luge::mark(nullptr) == Status::bad_argument);
    assert(luge::annotate("key", static_cast<const char*>(nullptr)) == Status::bad_argument);
    assert((luge::EventType<int, int>("twice", "id", "id").record(1, 2) == Status::bad_argument));
    assert(thrown_by([] { Kinds::parse("phase,nonsense"); }) == Status::bad_argument);
    assert(thrown_by([] { luge::Tracer("/dev/null/trace"); }) == Status::output_failed);
}

int main(int, char** argv) {
    const std::string mode = argv[1];
    luge::Tracer tracer;
    if (mode == "tracer") tracer = luge::Tracer("tour.trace");
    luge::name_thread("conductor");
    misuse();
    phases();
    events();
    control(mode != "unrecorded");
    if (tracer.is_open()) tracer.close();
    assert(thrown_by([&] { tracer.close(); }) == Status::closed);
}

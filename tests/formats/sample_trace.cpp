#include "formats/sample_trace.h"

#include "trace/arguments.h"

namespace luge::testing {
namespace {

using trace::Kind;
using trace::Role;
using namespace std::string_literals;

constexpr const char* kOddText = "=a\"b\",c\n<i>&µ\xff";

std::string note(const std::vector<trace::Argument>& arguments) {
    std::string bytes;
    for (const trace::Argument& argument : arguments) trace::append_argument(bytes, argument);
    return bytes;
}

}  // namespace

const std::filesystem::path& write_sample_trace(ScratchTrace& scratch) {
    auto name = [&](const std::string& text, Kind kind, Role role, bool crosses = false) {
        const trace::NameId id = scratch.name(text);
        scratch.file().write(
            trace::Name{.id = id, .kind = kind, .text = text, .role = role, .crosses = crosses});
        return id;
    };
    const trace::NameId depth = name("depth", Kind::kCounter, Role::kCounter);
    const trace::NameId job = name("job", Kind::kPhase, Role::kFlow);
    auto flow = [](uint64_t id, const std::string& step) { return note({{"id", id}, {"step", step}}); };

    trace::TrackWriter& main = scratch.play("0:main").track();
    main.enter(name("load", Kind::kPhase, Role::kCall), 100);
    main.instant(name("file", Kind::kPhase, Role::kAnnotation), note({{"value", "a.txt"s}}), 150);
    main.enter_with(scratch.name("read"), note({{"fd", int64_t{3}}, {"into", trace::Address{0x10}}}), 200);
    main.instant(name("rows", Kind::kPhase, Role::kAnnotation), note({{"value", int64_t{12}}}), 250);
    main.exit(300);
    main.instant(name("ready", Kind::kPhase, Role::kInstant), "", 310);
    main.instant(name("packet", Kind::kCustom, Role::kInstant),
                 note({{"data", trace::Blob{"\x00\xff\x10"s}}}), 320);
    main.instant(name("hit", Kind::kTyped, Role::kInstant),
                 note({{"x", int64_t{-1}}, {"y", 2.5}, {"who", std::string(kOddText)}}), 330);
    main.instant(depth, note({{"value", 1.5}}), 340);
    main.instant(job, flow(7, "start"), 350);
    main.instant(job, flow(8, "start"), 355);
    scratch.play("400:) 500:open");
    main.enter(name("session", Kind::kPhase, Role::kCall, true), 520);
    main.exit_outer(1, 540);
    scratch.play("560:query 580:) 600:)");
    main.enter(scratch.name(kOddText), 700);
    scratch.play("750:) 1000:)");

    trace::TrackWriter& worker = scratch.play("360:work", 1).track(1);
    worker.instant(job, flow(7, "step"), 380);
    worker.instant(depth, note({{"value", -2.0}}), 390);
    worker.instant(job, flow(7, "end"), 800);
    worker.exit(900, trace::Ending::kUnfinished);

    trace::TrackWriter& ranges = scratch.track(2);
    scratch.file().write(trace::Track{.id = 2, .type = trace::Track::Type::kRanges, .name = "ranges"});
    ranges.enter_with(name("request", Kind::kPhase, Role::kCall), note({{"thread", int64_t{101}}}), 120);
    ranges.exit(850);
    return scratch.finish();
}

}  // namespace luge::testing

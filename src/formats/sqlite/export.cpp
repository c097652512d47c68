// A SQLite database with one row for each call or other event.
#include <algorithm>

#include "analysis/call_stream.h"
#include "formats/exporters.h"
#include "formats/sqlite/descriptions.h"
#include "formats/sqlite/schema.h"

namespace luge::formats {
namespace {

// Finds each event's parent.
class ParentFinder {
public:
    ParentFinder(const trace::Trace& trace, const analysis::CallStream& stream)
        : trace_(trace), stream_(stream) {}

    std::optional<uint64_t> add(const analysis::Call& call, uint64_t id) {
        if (call.lane >= lanes_.size()) lanes_.resize(call.lane + 1);
        std::vector<Open>& open = lanes_[call.lane];
        // Drop the calls that ended before their callees.
        for (size_t depth = call.depth - stream_.moved_callers(); depth < call.depth; depth++) {
            const analysis::CallStream::OpenCall& caller = stream_.callers()[depth];
            const auto first = open.begin() + static_cast<ptrdiff_t>(depth);
            open.erase(first, std::find_if(first, open.end(), [&](const Open& each) {
                           return each.start == caller.start && each.name == caller.name;
                       }));
        }
        open.resize(call.depth);
        const bool wants_phase = trace_.names[call.name].role == trace::Role::kAnnotation;
        const auto parent = std::find_if(open.rbegin(), open.rend(), [&](const Open& each) {
            return !wants_phase || trace_.names[each.name].is_phase();
        });
        const std::optional<uint64_t> parent_id =
            parent == open.rend() ? std::nullopt : std::optional(parent->id);
        open.push_back({id, call.start, call.name});
        return parent_id;
    }

private:
    struct Open {
        uint64_t id;
        trace::Nanos start;
        trace::NameId name;
    };

    const trace::Trace& trace_;
    const analysis::CallStream& stream_;
    std::vector<std::vector<Open>> lanes_;
};

// Returns the number of events that it added.
uint64_t add_events(const analysis::Selection& selection, uint32_t levels, const Database& database) {
    Insertion events(database, "events", 11);
    Insertion arguments(database, "arguments", 5);
    analysis::CallStream stream(selection, "Exporting");
    ParentFinder parents(selection.trace(), stream);
    uint64_t id = 0;
    while (const analysis::Call* call = stream.next()) {
        const std::optional<uint64_t> parent = parents.add(*call, id + 1);
        if (call->depth >= levels) continue;
        const bool returned = call->outcome == trace::Outcome::kReturned;
        events.add(++id, parent, call->name, call->track, known(call->stack), call->depth, call->start,
                   call->duration(), call->paused,
                   returned ? std::nullopt : std::optional(trace::outcome_name(call->outcome)),
                   call->inherited);
        int position = 0;
        for (const trace::Argument& argument : trace::read_arguments(call->arguments))
            arguments.add(id, position++, argument.key, argument, known(argument.cut_from));
    }
    return id;
}

}  // namespace

Exported write_sqlite(const analysis::Selection& selection, const ExportOptions& options,
                      const std::string& path) {
    Exported exported{.path = path};
    exported.bytes = write_database(path, [&](const Database& database) {
        for (const char* part : {kDescriptionTables, kEventTables, kViews}) database.execute(part);
        exported.calls = add_events(selection, options.levels.value_or(UINT32_MAX), database);
        add_descriptions(selection, database);  // last, since reading brings damage to light
    });
    return exported;
}

}  // namespace luge::formats

// pprof's gzipped profile: one sample for each call path, with its calls, its self time and its own
// performance events, or with its blocks and bytes.
#define ZLIB_CONST
#include <zlib.h>
#include <protozero/pbf_writer.hpp>

#include <algorithm>
#include <array>
#include <map>

#include "analysis/event_list.h"
#include "analysis/heap/heap_view.h"
#include "formats/call_paths.h"
#include "support/text.h"

namespace luge::formats {
namespace {

using Message = protozero::pbf_writer;

// Field numbers from pprof's schema.
constexpr uint32_t kId = 1;  // of a mapping, a location or a function
namespace profile {
constexpr uint32_t kSampleType = 1, kSample = 2, kMapping = 3, kLocation = 4, kFunction = 5, kString = 6,
                   kStartTime = 9, kDuration = 10, kDefaultType = 14;
constexpr uint32_t kType = 1, kUnit = 2, kLocations = 1, kValues = 2;
}  // namespace profile
namespace mapping {
constexpr uint32_t kFile = 5, kHasFunctions = 7;
}  // namespace mapping
namespace location {
constexpr uint32_t kMapping = 2, kLine = 4, kLineFunction = 1, kLineNumber = 2;
}  // namespace location
namespace function {
constexpr uint32_t kName = 2, kSymbol = 3, kFile = 4, kStartLine = 5;
}  // namespace function

class Gzip {
public:
    explicit Gzip(Output& output) : output_(output) {
        constexpr int kGzipWindow = MAX_WBITS + 16, kMemoryLevel = 8;
        if (deflateInit2(&stream_, Z_DEFAULT_COMPRESSION, Z_DEFLATED, kGzipWindow, kMemoryLevel,
                         Z_DEFAULT_STRATEGY) != Z_OK)
            throw std::bad_alloc();
    }
    Gzip(const Gzip&) = delete;
    Gzip& operator=(const Gzip&) = delete;
    ~Gzip() { deflateEnd(&stream_); }

    void write(std::string_view bytes, int flush = Z_NO_FLUSH) {
        stream_.next_in = reinterpret_cast<const Bytef*>(bytes.data());
        stream_.avail_in = bytes.size();
        do {
            stream_.next_out = reinterpret_cast<Bytef*>(buffer_.data());
            stream_.avail_out = buffer_.size();
            deflate(&stream_, flush);
            output_.write({buffer_.data(), buffer_.size() - stream_.avail_out});
        } while (stream_.avail_out == 0);
    }

private:
    Output& output_;
    z_stream stream_{};
    std::array<char, 16 << 10> buffer_{};
};

// The fields of a profile may come in any order, so each is written as soon as it is known.
class Profile {
public:
    // Each is a name and a unit. pprof shows the second at first.
    using Types = std::vector<std::pair<std::string, const char*>>;

    Profile(const trace::Trace& trace, Output& output, const Types& types)
        : trace_(trace), gzip_(output), defined_(trace.names.size() + 1), default_type_(types[1].first) {
        string("");
        for (const auto& [type, unit] : types) {
            const uint64_t type_id = string(type), unit_id = string(unit);
            add_field(profile::kSampleType, [&](Message& value) {
                value.add_uint64(profile::kType, type_id);
                value.add_uint64(profile::kUnit, unit_id);
            });
        }
    }

    // The path starts with the innermost call. A location is the id of a name plus one; the one after the
    // last is kHiddenFrame. The values are in the order of the types.
    void add_sample(std::span<const uint64_t> path, std::span<const uint64_t> values) {
        if (const auto name = static_cast<trace::NameId>(path.front() - 1); !defined_[name]) {
            defined_[name] = true;
            define(name + 1, name < trace_.names.size()
                                 ? trace_.names[name]
                                 : trace::Name{.id = name, .text = std::string(kHiddenFrame)});
        }
        add_values(path, values);
    }

    // A function and a location of their own for each frame, since each has its own file and line.
    void define_frame(uint64_t id, trace::NameId name, const std::string& file, uint32_t line) {
        trace::Name placed = trace_.names[name];
        placed.kind = trace::Kind::kFunction;
        placed.file = file;
        placed.line = line;
        define(id, placed);
    }

    void add_values(std::span<const uint64_t> path, std::span<const uint64_t> values) {
        add_field(profile::kSample, [&](Message& sample) {
            sample.add_packed_uint64(profile::kLocations, path.begin(), path.end());
            sample.add_packed_uint64(profile::kValues, values.begin(), values.end());
        });
    }

    void finish() {
        std::string bytes;
        Message file(bytes);
        file.add_int64(profile::kStartTime, trace_.files[0].recording.realtime_start);
        file.add_int64(profile::kDuration, trace_.end);
        file.add_uint64(profile::kDefaultType, string(default_type_));
        gzip_.write(bytes, Z_FINISH);
    }

private:
    void add_field(uint32_t field, auto fill) {
        std::string content, bytes;
        Message message(content);
        fill(message);
        Message(bytes).add_message(field, content);
        gzip_.write(bytes);
    }

    uint64_t string(std::string_view text) {
        auto [known, is_new] = strings_.try_emplace(std::string(text), strings_.size());
        std::string bytes;
        if (is_new) Message(bytes).add_string(profile::kString, printable(text));
        gzip_.write(bytes);
        return known->second;
    }

    uint64_t mapping_of(const trace::Name& name) {
        const std::string_view module = name.id < trace_.names.size() ? trace_.module_name(name.id) : "";
        auto [known, is_new] = mappings_.try_emplace(module, mappings_.size() + 1);
        const uint64_t id = known->second;
        if (!is_new) return id;
        add_field(profile::kMapping, [&](Message& entry) {
            entry.add_uint64(kId, id);
            entry.add_uint64(mapping::kFile, string(module));
            entry.add_bool(mapping::kHasFunctions, true);  // or pprof looks for the file
        });
        return id;
    }

    void define(uint64_t id, const trace::Name& name) {
        add_field(profile::kFunction, [&](Message& entry) {
            entry.add_uint64(kId, id);
            entry.add_uint64(function::kName, string(trace::marked_text(name)));
            entry.add_uint64(function::kSymbol, string(name.symbol));
            entry.add_uint64(function::kFile, string(name.file));
            entry.add_uint32(function::kStartLine, name.line);
        });
        add_field(profile::kLocation, [&](Message& entry) {
            entry.add_uint64(kId, id);
            entry.add_uint64(location::kMapping, mapping_of(name));
            Message line(entry, location::kLine);
            line.add_uint64(location::kLineFunction, id);
            line.add_uint32(location::kLineNumber, name.line);
        });
    }

    const trace::Trace& trace_;
    Gzip gzip_;
    std::vector<bool> defined_;
    std::string default_type_;
    std::map<std::string, uint64_t> strings_;
    std::map<std::string_view, uint64_t> mappings_;
};

// By node, the events of its total that are neither its own nor a child's.
std::vector<double> hidden_events_of(const analysis::CallTree& tree, trace::NameId event) {
    std::vector<double> hidden(tree.size());
    for (analysis::NodeId id = 1; id < tree.size(); id++) {
        const analysis::EventSum sum = tree[id].sums.of_event(event);
        hidden[id] = sum.total.count - sum.self.count;
        hidden[tree[id].parent] -= sum.total.count;
    }
    return hidden;
}

Exported write_heap(const trace::Trace& trace, const analysis::HeapView& view, uint32_t levels,
                    Output& output) {
    // pprof knows these names from Go's heap profiles.
    const std::string sort = view.measure <= analysis::HeapMeasure::kLeaks ? "inuse" : "alloc";
    Profile::Types types = {{sort + "_objects", "count"}, {sort + "_space", "bytes"}};
    if (view.counts_blocks()) std::swap(types[0], types[1]);
    Profile profile(trace, output, types);
    std::vector<bool> is_defined(view.profile.frames.size());
    const analysis::HeapRanking ranking = rank_paths(view, {});
    for (const analysis::HeapRow& row : ranking.rows) {
        std::vector<uint64_t> path;
        for (uint32_t index : std::span(row.frames).last(std::min<size_t>(row.frames.size(), levels))) {
            const analysis::HeapFrame& frame = view.profile.frames[index];
            if (!is_defined[index])
                profile.define_frame(index + 1, frame.name, view.profile.files[frame.file], frame.line);
            is_defined[index] = true;
            path.push_back(index + 1);
        }
        profile.add_values(path, std::array{view.counts_blocks() ? row.amount.bytes : row.amount.blocks(),
                                            view.weight_of(row.amount)});
    }
    profile.finish();
    return {.calls = ranking.total.blocks()};
}

}  // namespace

Exported write_pprof(const analysis::Selection& selection, const ExportOptions& options, Output& output) {
    if (options.heap != nullptr)
        return write_heap(selection.trace(), *options.heap, options.levels.value_or(UINT32_MAX), output);
    Exported exported;
    const analysis::CallTree tree = call_paths(selection, options, exported);
    const std::vector<trace::NameId> events = analysis::EventList(selection.trace()).events;
    Profile::Types types = {{"calls", "count"}, {"time", "nanoseconds"}};
    for (trace::NameId event : events) types.emplace_back(selection.trace().names[event].text, "count");
    Profile profile(selection.trace(), output, types);
    std::vector<std::vector<double>> hidden_events;
    hidden_events.reserve(events.size());
    for (trace::NameId event : events) hidden_events.push_back(hidden_events_of(tree, event));
    const std::vector<uint64_t> hidden_ns = tree.hidden_times();
    std::vector<uint64_t> path;
    tree.walk([&](analysis::NodeId id, uint32_t) {
        path.clear();
        for (analysis::NodeId at = id; at != analysis::CallTree::kRoot; at = tree[at].parent)
            path.push_back(tree[at].name + 1);
        std::vector<uint64_t> own = {tree[id].sums.calls, tree[id].sums.self_ns};
        std::vector<uint64_t> hidden = {0, hidden_ns[id]};
        for (size_t index = 0; index < events.size(); index++) {
            own.push_back(tree[id].sums.of_event(events[index]).self.rounded());
            hidden.push_back(analysis::EventAmount{std::max(hidden_events[index][id], 0.0)}.rounded());
        }
        profile.add_sample(path, own);
        if (std::ranges::max(hidden) == 0) return;
        path.insert(path.begin(), selection.trace().names.size() + 1);
        profile.add_sample(path, hidden);
    });
    profile.finish();
    return exported;
}

}  // namespace luge::formats

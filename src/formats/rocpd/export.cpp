// rocpd, the SQLite database that rocprofv3 writes by default in ROCm 7.
#include <algorithm>
#include <random>
#include <set>

#include "formats/rocpd/schema.h"
#include "formats/rocprof/records.h"
#include "formats/sqlite/database.h"
#include "formats/values.h"

namespace luge::formats {
namespace {

using rocprof::Record;

// ROCm's tools tell the runs in several files apart by this.
std::string random_uuid() {
    std::random_device random;
    auto bits = [&](unsigned count) { return random() >> (32 - count); };
    return fmt::format("{:08x}-{:04x}-4{:03x}-8{:03x}-{:04x}{:08x}", random(), bits(16), bits(12), bits(12),
                       bits(16), random());
}

std::string_view type_of(const trace::Value& value) {
    if (std::holds_alternative<int64_t>(value)) return "long";
    if (std::holds_alternative<uint64_t>(value)) return "unsigned long";
    if (std::holds_alternative<double>(value)) return "double";
    return std::holds_alternative<trace::Address>(value) ? "void*" : "char const*";
}

// Descriptions are written when a record first needs them. As in rocprofv3's files, the id of a process or a
// thread is its own number.
class Writer {
public:
    Writer(const trace::Trace& trace, const Database& database, std::string suffix)
        : trace_(trace), database_(database), suffix_(std::move(suffix)) {}

    void add(const Record& record) {
        const trace::TrackInfo& track = trace_.tracks[record.call->track];
        const size_t node = add_thread(record, track);
        const bool is_operation = record.sort == Record::Sort::kKernel || record.sort == Record::Sort::kCopy;
        const uint64_t parent = is_operation ? record.id : parent_of(record);
        events_.add(++event_, string(record.category), record.id, parent, 0, details(record, track));
        if (is_operation) add_stream(record, track, node);
        if (record.sort == Record::Sort::kKernel) return add_kernel(record, node);
        if (record.sort == Record::Sort::kCopy) return add_copy(record, node);

        int position = 0;
        for (const trace::Argument& argument : shown_arguments(*record.call))
            arguments_.add(event_, position++, type_of(argument.value), argument.key,
                           trace::value_text(argument));
        if (trace_.names[record.call->name].role == trace::Role::kCall)
            return regions_.add(node, record.pid, record.tid, record.start, record.end, string(record.name),
                                event_);
        const auto [known, is_new] =
            mark_tracks_.try_emplace({record.pid, record.tid}, mark_tracks_.size() + 1);
        if (is_new)
            into("track", "id, nid, pid, tid, name_id")
                .add(known->second, node, record.pid, record.tid, string(record.category));
        samples_.add(known->second, record.start, event_);
    }

private:
    Insertion into(std::string_view table, std::string_view columns) const {
        return {database_, fmt::format("rocpd_{}{} ({})", table, suffix_, columns),
                static_cast<size_t>(std::ranges::count(columns, ',')) + 1};
    }

    size_t string(std::string_view text) {
        if (const auto known = strings_.find(text); known != strings_.end()) return known->second;
        // Different bytes may be written alike.
        const auto [written, is_new] =
            written_strings_.try_emplace(nul_free_text(text), written_strings_.size() + 1);
        if (is_new) new_strings_.add(written->second, text);
        return strings_[text] = written->second;
    }

    // ROCm's tools take a marker's text from here.
    std::string details(const Record& record, const trace::TrackInfo& track) const {
        Json::Members members;
        if (record.sort == Record::Sort::kMarker) members.emplace_back("message", record.name);
        if (track.type == trace::Track::Type::kRanges) members.emplace_back("is_range", true);
        members.emplace_back("module", trace_.module_name(record.call->name));
        return Json::object(members).text();
    }

    uint64_t parent_of(const Record& record) {
        const analysis::Call& call = *record.call;
        if (call.lane >= open_ids_.size()) open_ids_.resize(call.lane + 1);
        std::vector<uint64_t>& open = open_ids_[call.lane];
        open.resize(call.depth);
        open.push_back(record.id);
        return call.depth > 0 ? open[call.depth - 1] : 0;
    }

    size_t add_node(const std::string& host) {
        const auto [known, is_new] = nodes_.try_emplace(host, nodes_.size() + 1);
        if (is_new)
            into("info_node", "id, hash, machine_id, system_name, hostname, release, version")
                .add(known->second, std::hash<std::string>()(host) >> 1, host, "Linux", host, "", "");
        return known->second;
    }

    // Returns its node.
    size_t add_thread(const Record& record, const trace::TrackInfo& track) {
        const trace::ProcessInfo& process = trace_.processes[track.process];
        const trace::TraceFile& file = trace_.files[process.file];
        const size_t node = add_node(file.recording.host);
        const uint64_t start = rocprof::boot_time(file, process.start);
        const uint64_t end = rocprof::boot_time(file, process.end.time.value_or(file.end));
        if (pids_.insert(record.pid).second) {
            const Json job = Json::object({{"rank", process.rank}, {"ranks", process.ranks}});
            into("info_process", "id, nid, ppid, pid, init, fini, start, end, command, extdata")
                .add(record.pid, node, process.parent_pid, record.pid, start, end, start, end,
                     fmt::to_string(fmt::join(process.command, " ")), job.text());
        }
        if (tids_.insert(record.tid).second)
            into("info_thread", "id, nid, ppid, pid, tid, name, start, end")
                .add(record.tid, node, process.parent_pid, record.pid, record.tid,
                     known(track.type == trace::Track::Type::kThread ? track.name : ""), start, end);
        return node;
    }

    void add_stream(const Record& record, const trace::TrackInfo& track, size_t node) {
        if (streams_.insert(record.stream).second)
            into("info_stream", "id, nid, pid, name").add(record.stream, node, record.pid, track.name);
        if (queues_.insert(record.queue).second)
            into("info_queue", "id, nid, pid, name")
                .add(record.queue, node, record.pid, fmt::format("Queue {}", record.queue));
    }

    uint64_t add_agent(uint64_t agent, const Record& record, size_t node) {
        if (!agents_.insert(agent).second) return agent;
        const bool is_host = agent == rocprof::kHostAgent;
        const std::string name = is_host ? "host" : fmt::format("device {}", agent - 1);
        into("info_agent",
             "id, nid, pid, type, absolute_index, logical_index, type_index, uuid, name, model_name, "
             "vendor_name, product_name, user_name")
            .add(agent, node, record.pid, is_host ? "CPU" : "GPU", agent, agent, is_host ? 0 : agent - 1, 0,
                 name, "", "", name, name);
        into("info_code_object", "id, nid, pid, agent_id, uri, load_base, load_size, load_delta")
            .add(agent + 1, node, record.pid, agent, "", 0, 0, 0);
        return agent;
    }

    void add_kernel(const Record& record, size_t node) {
        const rocprof::Kernel& kernel = record.kernel;
        const auto [symbol, is_new] = kernels_.try_emplace(
            {record.call->name, add_agent(kernel.agent, record, node)}, kernels_.size() + 1);
        if (const trace::Name& name = trace_.names[record.call->name]; is_new)
            into("info_kernel_symbol",
                 "id, nid, pid, code_object_id, kernel_name, display_name, kernel_object, "
                 "kernarg_segment_size, "
                 "kernarg_segment_alignment, group_segment_size, private_segment_size, sgpr_count, "
                 "arch_vgpr_count, accum_vgpr_count")
                .add(symbol->second, node, record.pid, kernel.agent + 1,
                     name.symbol.empty() ? name.text : name.symbol, name.text, 0, 0, 0, kernel.shared_bytes,
                     kernel.private_bytes, kernel.scalar_registers, kernel.registers,
                     kernel.accumulation_registers);
        dispatches_.add(node, record.pid, record.tid, kernel.agent, symbol->second, ++dispatch_, record.queue,
                        record.stream, record.start, record.end, kernel.private_bytes, kernel.shared_bytes,
                        kernel.group_size[0], kernel.group_size[1], kernel.group_size[2], kernel.items[0],
                        kernel.items[1], kernel.items[2], string(""), event_);
    }

    void add_copy(const Record& record, size_t node) {
        copies_.add(node, record.pid, record.tid, record.start, record.end, string(record.name),
                    add_agent(record.copy.to_agent, record, node), 0,
                    add_agent(record.copy.from_agent, record, node), 0, record.copy.bytes, record.queue,
                    record.stream, event_);
    }

    const trace::Trace& trace_;
    const Database& database_;
    const std::string suffix_;
    Insertion new_strings_ = into("string", "id, string");
    Insertion events_ = into("event", "id, category_id, stack_id, parent_stack_id, correlation_id, extdata");
    Insertion arguments_ = into("arg", "event_id, position, type, name, value");
    Insertion regions_ = into("region", "nid, pid, tid, start, end, name_id, event_id");
    Insertion samples_ = into("sample", "track_id, timestamp, event_id");
    Insertion dispatches_ =
        into("kernel_dispatch",
             "nid, pid, tid, agent_id, kernel_id, dispatch_id, queue_id, stream_id, start, end, "
             "private_segment_size, group_segment_size, workgroup_size_x, workgroup_size_y, "
             "workgroup_size_z, grid_size_x, grid_size_y, grid_size_z, region_name_id, event_id");
    Insertion copies_ = into("memory_copy",
                             "nid, pid, tid, start, end, name_id, dst_agent_id, dst_address, src_agent_id, "
                             "src_address, size, queue_id, stream_id, event_id");
    uint64_t event_ = 0;
    uint64_t dispatch_ = 0;
    std::unordered_map<std::string_view, size_t> strings_;
    std::map<std::string, size_t> written_strings_;
    std::map<std::string, size_t> nodes_;
    std::map<std::pair<uint64_t, uint64_t>, size_t> mark_tracks_;   // by process and thread
    std::map<std::pair<trace::NameId, uint64_t>, size_t> kernels_;  // by name and agent
    std::set<uint64_t> pids_;
    std::set<uint64_t> tids_;
    std::set<uint64_t> agents_;
    std::set<uint64_t> streams_;
    std::set<uint64_t> queues_;
    std::vector<std::vector<uint64_t>> open_ids_;  // by lane
};

}  // namespace

Exported write_rocpd(const analysis::Selection& selection, const ExportOptions& options,
                     const std::string& prefix) {
    const std::string path = prefix.ends_with(".db") ? prefix : prefix + "_results.db";
    Exported exported;
    const uint64_t bytes = write_database(path, [&](const Database& database) {
        const std::string guid = random_uuid();
        database.execute(rocpd::schema_for(guid).c_str());
        Writer writer(selection.trace(), database, rocpd::table_suffix(guid));
        exported =
            rocprof::for_each_record(selection, options, [&](const Record& record) { writer.add(record); });
    });
    exported.path = path;
    exported.bytes = bytes;
    return exported;
}

}  // namespace luge::formats

#include "formats/rocpd/schema.h"

#include <fmt/format.h>

#include <algorithm>
#include <string_view>

namespace luge::formats::rocpd {
namespace {

struct Table {
    std::string_view name;
    std::string_view columns;  // after `id` and `guid`
    bool has_extdata = true;   // the last column
};

constexpr Table kTables[] = {
    {"string", "string TEXT NOT NULL UNIQUE", false},
    {"info_node",
     "hash BIGINT, machine_id TEXT, system_name TEXT, hostname TEXT, release TEXT, version TEXT, "
     "hardware_name TEXT, domain_name TEXT",
     false},
    {"info_process",
     "nid INTEGER, ppid INTEGER, pid INTEGER, init BIGINT, fini BIGINT, start BIGINT, end BIGINT, "
     "command TEXT, environment JSONB DEFAULT '{}'"},
    {"info_thread",
     "nid INTEGER, ppid INTEGER, pid INTEGER, tid INTEGER, name TEXT, start BIGINT, end BIGINT"},
    {"info_agent",
     "nid INTEGER, pid INTEGER, type TEXT, absolute_index INTEGER, logical_index INTEGER, type_index "
     "INTEGER, "
     "uuid INTEGER, name TEXT, model_name TEXT, vendor_name TEXT, product_name TEXT, user_name TEXT"},
    {"info_queue", "nid INTEGER, pid INTEGER, name TEXT"},
    {"info_stream", "nid INTEGER, pid INTEGER, name TEXT"},
    {"info_pmc",
     "nid INTEGER, pid INTEGER, agent_id INTEGER, target_arch TEXT, event_code INT, instance_id INTEGER, "
     "name TEXT, symbol TEXT, description TEXT, long_description TEXT, component TEXT, units TEXT, "
     "value_type TEXT, block TEXT, expression TEXT, is_constant INTEGER, is_derived INTEGER"},
    {"info_code_object",
     "nid INTEGER, pid INTEGER, agent_id INTEGER, uri TEXT, load_base BIGINT, load_size BIGINT, "
     "load_delta BIGINT, storage_type TEXT"},
    {"info_kernel_symbol",
     "nid INTEGER, pid INTEGER, code_object_id INTEGER, kernel_name TEXT, display_name TEXT, "
     "kernel_object INTEGER, kernarg_segment_size INTEGER, kernarg_segment_alignment INTEGER, "
     "group_segment_size INTEGER, private_segment_size INTEGER, sgpr_count INTEGER, arch_vgpr_count INTEGER, "
     "accum_vgpr_count INTEGER"},
    {"track", "nid INTEGER, pid INTEGER, tid INTEGER, name_id INTEGER"},
    {"event",
     "category_id INTEGER, stack_id INTEGER, parent_stack_id INTEGER, correlation_id INTEGER, "
     "call_stack JSONB DEFAULT '{}', line_info JSONB DEFAULT '{}'"},
    {"arg", "event_id INTEGER, position INTEGER, type TEXT, name TEXT, value TEXT"},
    {"pmc_event", "event_id INTEGER, pmc_id INTEGER, value REAL"},
    {"region",
     "nid INTEGER, pid INTEGER, tid INTEGER, start BIGINT, end BIGINT, name_id INTEGER, event_id INTEGER"},
    {"sample", "track_id INTEGER, timestamp BIGINT, event_id INTEGER"},
    {"kernel_dispatch",
     "nid INTEGER, pid INTEGER, tid INTEGER, agent_id INTEGER, kernel_id INTEGER, dispatch_id INTEGER, "
     "queue_id INTEGER, stream_id INTEGER, start BIGINT, end BIGINT, private_segment_size INTEGER, "
     "group_segment_size INTEGER, workgroup_size_x INTEGER, workgroup_size_y INTEGER, "
     "workgroup_size_z INTEGER, grid_size_x INTEGER, grid_size_y INTEGER, grid_size_z INTEGER, "
     "region_name_id INTEGER, event_id INTEGER"},
    {"memory_copy",
     "nid INTEGER, pid INTEGER, tid INTEGER, start BIGINT, end BIGINT, name_id INTEGER, dst_agent_id "
     "INTEGER, "
     "dst_address INTEGER, src_agent_id INTEGER, src_address INTEGER, size INTEGER, queue_id INTEGER, "
     "stream_id INTEGER, region_name_id INTEGER, event_id INTEGER"},
    {"memory_allocate",
     "nid INTEGER, pid INTEGER, tid INTEGER, agent_id INTEGER, type TEXT, level TEXT, start BIGINT, "
     "end BIGINT, address INTEGER, size INTEGER, queue_id INTEGER, stream_id INTEGER, event_id INTEGER"},
};

// The views that scripts query, with rocpd's names for their columns. In Luge's files, a process and a thread
// have their own numbers as ids. {event} joins a row `r` to its event `e` and its category `c`.
constexpr std::string_view kViews = R"(
CREATE VIEW processes AS
SELECT nid, machine_id, system_name, hostname, release AS system_release, version AS system_version, p.guid,
       ppid, pid, init, start, "end", fini, command
FROM rocpd_info_process p JOIN rocpd_info_node n ON n.id = nid;

CREATE VIEW threads AS
SELECT t.nid, machine_id, system_name, hostname, system_release, system_version, t.guid, t.ppid, pid, tid,
       t.start, t.end, name
FROM rocpd_info_thread t JOIN processes USING (pid);

CREATE VIEW regions AS
SELECT r.id, r.guid, c.string AS category, n.string AS name, nid, pid, tid, start, "end",
       "end" - start AS duration, event_id, {ids}, e.extdata, call_stack, line_info
FROM rocpd_region r {event} JOIN rocpd_string n ON n.id = name_id;

CREATE VIEW region_args AS
SELECT r.id, r.guid, nid, pid, type, name, value FROM rocpd_arg JOIN rocpd_region r USING (event_id);

CREATE VIEW samples AS
SELECT r.id, r.guid, c.string AS category, n.string AS name, nid, pid, tid, timestamp, event_id, {ids},
       e.extdata, call_stack, line_info
FROM rocpd_sample r {event} JOIN rocpd_track t ON t.id = track_id JOIN rocpd_string n ON n.id = name_id;

CREATE VIEW regions_and_samples AS
SELECT * FROM regions UNION ALL
SELECT id, guid, category, name, nid, pid, tid, timestamp, timestamp, 0, event_id, stack_id, parent_stack_id,
       corr_id, extdata, call_stack, line_info
FROM samples;

CREATE VIEW kernels AS
SELECT r.id, r.guid, tid, c.string AS category, '' AS region, display_name AS name, r.nid, r.pid,
       absolute_index AS agent_abs_index, logical_index AS agent_log_index, type_index AS agent_type_index,
       type AS agent_type, code_object_id, kernel_id, dispatch_id, stream_id, queue_id, q.name AS queue,
       s.name AS stream, start, "end", "end" - start AS duration, grid_size_x AS grid_x, grid_size_y AS grid_y,
       grid_size_z AS grid_z, workgroup_size_x AS workgroup_x, workgroup_size_y AS workgroup_y,
       workgroup_size_z AS workgroup_z, r.group_segment_size AS lds_size,
       r.private_segment_size AS scratch_size, k.group_segment_size AS static_lds_size,
       k.private_segment_size AS static_scratch_size, {ids}, arch_vgpr_count AS vgpr_count, accum_vgpr_count,
       sgpr_count
FROM rocpd_kernel_dispatch r {event} {queue}
JOIN rocpd_info_kernel_symbol k ON k.id = kernel_id JOIN rocpd_info_agent a ON a.id = agent_id;

CREATE VIEW memory_copies AS
SELECT r.id, r.guid, c.string AS category, r.nid, r.pid, tid, start, "end", "end" - start AS duration,
       n.string AS name, NULL AS region_name, stream_id, queue_id, s.name AS stream_name, q.name AS queue_name,
       size, {destination}, {source}, {ids}
FROM rocpd_memory_copy r {event} {queue} JOIN rocpd_string n ON n.id = name_id
JOIN rocpd_info_agent dst ON dst.id = dst_agent_id JOIN rocpd_info_agent src ON src.id = src_agent_id;

CREATE VIEW top_kernels AS {top} FROM kernels GROUP BY name ORDER BY total_duration DESC;

CREATE VIEW top AS {top}
FROM (SELECT name, duration FROM kernels UNION ALL SELECT name, duration FROM memory_copies
      UNION ALL SELECT name, duration FROM regions)
GROUP BY name ORDER BY total_duration DESC;
)";

std::string end_of_copy(std::string_view side) {
    return fmt::format(
        "{0}.name AS {0}_device, {0}.absolute_index AS {0}_agent_abs_index, {0}.logical_index AS "
        "{0}_agent_log_index, {0}.type_index AS {0}_agent_type_index, {0}.type AS {0}_agent_type, "
        "{0}_address",
        side);
}

}  // namespace

std::string table_suffix(std::string guid) {
    std::ranges::replace(guid, '-', '_');
    return "_" + guid;
}

std::string schema_for(const std::string& guid) {
    const std::string suffix = table_suffix(guid);
    std::string schema;
    auto add_table = [&](std::string_view name, std::string_view columns) {
        schema += fmt::format(
            "CREATE TABLE rocpd_{0}{1} (id INTEGER NOT NULL PRIMARY KEY, {2});\n"
            "CREATE VIEW rocpd_{0} AS SELECT * FROM rocpd_{0}{1};\n",
            name, suffix, columns);
    };
    add_table("metadata", "tag TEXT NOT NULL, value TEXT NOT NULL");
    for (const Table& table : kTables)
        add_table(table.name, fmt::format("guid TEXT NOT NULL DEFAULT '{}', {}{}", guid, table.columns,
                                          table.has_extdata ? ", extdata JSONB DEFAULT '{}'" : ""));
    schema += fmt::format(
        "INSERT INTO rocpd_metadata{0} (tag, value) VALUES ('schema_version', '3'), ('uuid', '{0}'), "
        "('guid', '{1}');",
        suffix, guid);
    return schema +
           fmt::format(
               kViews, fmt::arg("ids", "stack_id, parent_stack_id, correlation_id AS corr_id"),
               fmt::arg("event",
                        "JOIN rocpd_event e ON e.id = event_id JOIN rocpd_string c ON c.id = category_id"),
               fmt::arg("queue",
                        "JOIN rocpd_info_queue q ON q.id = queue_id "
                        "JOIN rocpd_info_stream s ON s.id = stream_id"),
               fmt::arg("destination", end_of_copy("dst")), fmt::arg("source", end_of_copy("src")),
               fmt::arg("top",
                        "SELECT name, count(*) AS total_calls, sum(duration) / 1e3 AS total_duration, "
                        "avg(duration) / 1e3 AS average, "
                        "100.0 * sum(duration) / sum(sum(duration)) OVER () AS percentage"));
}

}  // namespace luge::formats::rocpd

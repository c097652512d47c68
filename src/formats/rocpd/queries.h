// What the importer asks of a run; see Source::ask. Joins are outer ones, so that no event is lost for lack
// of a description.
#pragma once

#include <cstdint>
#include <string_view>

namespace luge::formats::rocpd {

inline constexpr std::string_view kHostAndFirstTime = R"(
SELECT (SELECT hostname FROM $info_node), min(first)
FROM (SELECT min(start) AS first FROM $region UNION ALL SELECT min(start) FROM $kernel_dispatch
      UNION ALL SELECT min(start) FROM $memory_copy UNION ALL SELECT min(timestamp) FROM $sample))";

// A rank is in the environment that rocprofv3 has kept, or in the details of Luge's own export.
inline constexpr std::string_view kProcesses = R"(
SELECT id, pid, ppid, command,
       coalesce(json_extract(details, '$.rank'), json_extract(variables, '$.OMPI_COMM_WORLD_RANK'),
                json_extract(variables, '$.PMI_RANK'), json_extract(variables, '$.SLURM_PROCID')),
       coalesce(json_extract(details, '$.ranks'), json_extract(variables, '$.OMPI_COMM_WORLD_SIZE'),
                json_extract(variables, '$.PMI_SIZE'), json_extract(variables, '$.SLURM_STEP_NUM_TASKS'))
FROM (SELECT *, iif(json_valid(extdata), extdata, '{}') AS details,
             iif(json_valid(environment), environment, '{}') AS variables
      FROM $info_process))";

// An operation's event has the `stack_id` of the call that launched it.
inline constexpr std::string_view kLaunches = R"(
SELECT pid, stack_id
FROM (SELECT pid, event_id FROM $kernel_dispatch UNION ALL SELECT pid, event_id FROM $memory_copy)
JOIN $event e ON e.id = event_id WHERE stack_id != 0)";

// A row for each argument of each region and mark, with callers before their callees. A sample with a
// counter's value is no mark.
enum RegionColumn : uint8_t {
    kRow,
    kProcess,
    kThread,
    kThreadName,
    kStart,
    kEnd,
    kIsMark,
    kIsRange,
    kName,
    kCategory,
    kModule,
    kCorrelation,
    kKey,
    kType,
    kValue
};
inline constexpr std::string_view kRegions = R"(
SELECT 2 * r.id + is_mark, r.pid, coalesce(t.tid, r.tid), t.name, r.start, r.finish, is_mark,
       NOT is_mark AND (n.string IN ('roctxProcessRangeA', 'roctxRangeStartA')
                        OR json_extract(details, '$.is_range')),
       coalesce(json_extract(details, '$.message'), n.string, '(unnamed)'), c.string,
       json_extract(details, '$.module'), stack_id, a.name, a.type, a.value
FROM (SELECT id, pid, tid, start, "end" AS finish, name_id, event_id, 0 AS is_mark FROM $region
      UNION ALL
      SELECT s.id, pid, tid, timestamp, timestamp, name_id, event_id, 1
      FROM $sample s JOIN $track t ON t.id = track_id
      WHERE tid IS NOT NULL AND event_id NOT IN (SELECT event_id FROM $pmc_event WHERE event_id IS NOT NULL)) r
LEFT JOIN (SELECT id, category_id, stack_id, iif(json_valid(extdata), extdata, '{}') AS details FROM $event) e
       ON e.id = r.event_id
LEFT JOIN $info_thread t ON t.id = r.tid
LEFT JOIN $string n ON n.id = name_id
LEFT JOIN $string c ON c.id = category_id
LEFT JOIN $arg a ON a.event_id = r.event_id
ORDER BY r.start, r.finish DESC, is_mark, stack_id, r.id, a.position)";

// Kernels and copies. Only a copy has bytes.
enum OperationColumn : uint8_t {
    kOwner,
    kBegan,
    kEnded,
    kStream,
    kOperation,
    kDevice,
    kBytes,
    kFromDevice,
    kToDevice,
    kSymbol,
    kGrid,
    kGroup,
    kSharedBytes,
    kPrivateBytes,
    kRegisters,
    kAccumulationRegisters,
    kScalarRegisters,
    kQueue,
    kLauncher = kQueue + 3,
    kLaunch,
    kStreamName,
    kInterface
};
inline constexpr std::string_view kOperations = R"(
SELECT o.*, coalesce(t.tid, o.tid), stack_id, s.name,
       iif(json_valid(e.extdata), json_extract(e.extdata, '$.module'), NULL)
FROM (SELECT d.pid, start, "end", stream_id, display_name, type_index, NULL, NULL, NULL, kernel_name,
             printf('%dx%dx%d', grid_size_x, grid_size_y, grid_size_z),
             printf('%dx%dx%d', workgroup_size_x, workgroup_size_y, workgroup_size_z),
             d.group_segment_size, d.private_segment_size, arch_vgpr_count, accum_vgpr_count, sgpr_count,
             queue_id, tid, event_id
      FROM $kernel_dispatch d
      LEFT JOIN $info_kernel_symbol k ON k.id = kernel_id
      LEFT JOIN $info_agent a ON a.id = agent_id
      UNION ALL
      SELECT m.pid, start, "end", stream_id, string, coalesce(src.type_index, dst.type_index), coalesce(size, 0),
             src.type_index, dst.type_index, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, tid, event_id
      FROM $memory_copy m
      LEFT JOIN $string n ON n.id = name_id
      LEFT JOIN $info_agent src ON src.id = src_agent_id AND src.type = 'GPU'
      LEFT JOIN $info_agent dst ON dst.id = dst_agent_id AND dst.type = 'GPU') o
LEFT JOIN $info_thread t ON t.id = o.tid
LEFT JOIN $event e ON e.id = event_id
LEFT JOIN $info_stream s ON s.id = stream_id
ORDER BY o.start, o."end")";

inline constexpr std::string_view kUnread = R"(
SELECT count(*), 'counters' FROM $pmc_event
UNION ALL SELECT count(*), 'memory allocations' FROM $memory_allocate
UNION ALL SELECT count(*), 'samples without a thread' FROM $sample s LEFT JOIN $track t ON t.id = track_id
          WHERE tid IS NULL AND event_id NOT IN (SELECT event_id FROM $pmc_event WHERE event_id IS NOT NULL))";

}  // namespace luge::formats::rocpd

// The tables and views of a trace as a database. docs/formats.md describes them.
#pragma once

namespace luge::formats {

// Scripts rely on these names. Add to them, and raise user_version only if one must change.
constexpr const char* kDescriptionTables = R"(
PRAGMA user_version = 1;

CREATE TABLE processes (
  id INTEGER PRIMARY KEY, host TEXT, pid INTEGER, parent_pid INTEGER, program TEXT, command TEXT,
  start_ns INTEGER, end_ns INTEGER, end_how TEXT, exit_code INTEGER, signal INTEGER);
CREATE TABLE tracks (
  id INTEGER PRIMARY KEY, process_id INTEGER REFERENCES processes, type TEXT, tid INTEGER, name TEXT);
CREATE TABLE names (
  id INTEGER PRIMARY KEY, name TEXT, kind TEXT, role TEXT, module TEXT, symbol TEXT, file TEXT, line INTEGER,
  counted_calls INTEGER);
CREATE TABLE gaps (
  process_id INTEGER REFERENCES processes, time_ns INTEGER, what TEXT, lost_events INTEGER);
CREATE TABLE trace (
  start_unix_ns INTEGER, duration_ns INTEGER, complete INTEGER);
)";

// A query in place has virtual tables of these three names instead.
constexpr const char* kEventTables = R"(
CREATE TABLE events (
  id INTEGER PRIMARY KEY, parent_id INTEGER REFERENCES events, name_id INTEGER REFERENCES names,
  track_id INTEGER REFERENCES tracks, fiber INTEGER, depth INTEGER, start_ns INTEGER, duration_ns INTEGER,
  paused_ns INTEGER, ending TEXT, inherited INTEGER);
CREATE TABLE arguments (
  event_id INTEGER REFERENCES events, position INTEGER, key TEXT, value, cut_from INTEGER,
  PRIMARY KEY (event_id, position)) WITHOUT ROWID;
CREATE VIEW timeline AS
  SELECT e.id, parent_id, n.name, kind, role, module, pid, tid, depth, e.start_ns,
    e.start_ns + duration_ns + paused_ns AS end_ns, duration_ns, ending, inherited,
    (SELECT group_concat(key || '=' || iif(typeof(value) = 'blob', lower(hex(value)), ifnull(value, '?')), ' ')
     FROM arguments WHERE event_id = e.id) AS arguments
  FROM events e JOIN names n ON n.id = name_id JOIN tracks t ON t.id = track_id
    JOIN processes p ON p.id = process_id;
)";

constexpr const char* kViews = R"(
CREATE VIEW calls AS
  SELECT id, parent_id, name, kind, module, pid, tid, depth, start_ns, end_ns, duration_ns,
    coalesce(ending, 'returned') AS ending, arguments
  FROM timeline WHERE role = 'call' AND NOT inherited;
CREATE VIEW instants AS
  SELECT id, parent_id, name, kind, pid, tid, start_ns AS time_ns, arguments FROM timeline WHERE role = 'instant';
CREATE VIEW counters AS
  SELECT name, pid, tid, start_ns AS time_ns, value
  FROM timeline JOIN arguments ON event_id = id AND key = 'value' WHERE role = 'counter';
CREATE VIEW flows AS
  SELECT name, flow.value AS flow_id, step.value AS step, pid, tid, start_ns AS time_ns, parent_id
  FROM timeline JOIN arguments flow ON flow.event_id = id AND flow.key = 'id'
    JOIN arguments step ON step.event_id = id AND step.key = 'step' WHERE role = 'flow';
CREATE VIEW annotations AS
  SELECT parent_id AS phase_id, name AS key, value, pid, tid, start_ns AS time_ns
  FROM timeline JOIN arguments ON event_id = id AND position = 0 WHERE role = 'annotation';
CREATE VIEW statistics AS
  SELECT name, kind, module, ifnull(timed, 0) + counted_calls AS calls, ifnull(timed, 0) AS timed_calls,
    summed_ns, mean_ns, min_ns, max_ns
  FROM names LEFT JOIN (
    SELECT name_id, count(*) AS timed, sum(duration_ns) AS summed_ns, avg(duration_ns) AS mean_ns,
      min(duration_ns) AS min_ns, max(duration_ns) AS max_ns
    FROM events WHERE NOT inherited GROUP BY name_id) ON name_id = id
  WHERE role IN ('call', 'instant') AND calls > 0 ORDER BY summed_ns DESC;
)";

}  // namespace luge::formats

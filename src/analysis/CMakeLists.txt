luge_component(analysis
  SOURCES
    call_census.cpp call_stream.cpp call_tree.cpp distribution.cpp name_search.cpp overview.cpp selection.cpp
    event_values.cpp statistics.cpp statistics_order.cpp
    compared_runs.cpp comparison.cpp gates.cpp name_matching.cpp noise.cpp run_profile.cpp
    profile/pace.cpp profile/wait_habits.cpp profile/wait_kinds.cpp
    imbalance.cpp rank_lag.cpp rank_matching.cpp ranks.cpp unrecorded.cpp wake_ups.cpp
    profile/attribution.cpp profile/call_tree_sink.cpp profile/counted_calls.cpp profile/hidden_callers.cpp
    profile/idle_time.cpp profile/instructions.cpp profile/probe_skew.cpp profile/shrinkage.cpp
    profile/placement.cpp profile/profile.cpp profile/samples.cpp profile/time_division.cpp profile/timed_paths.cpp
    profile/measurements.cpp profile/stored_sums.cpp profile/summed_copy.cpp profile/track_merging.cpp
    profile/sampled_ways.cpp profile/unsampled_time.cpp
    causal/candidates.cpp causal/critical_path.cpp causal/dependencies.cpp causal/device_waits.cpp causal/family_waits.cpp
    causal/find_waits.cpp causal/goal.cpp causal/prediction.cpp causal/replay.cpp causal/run_graph.cpp causal/step_times.cpp
    causal/stream_waits.cpp causal/team_waits.cpp causal/thread_reader.cpp causal/thread_waits.cpp
    causal/child_waits.cpp causal/item_waits.cpp causal/rank_waits.cpp
    why/call_picker.cpp why/causes.cpp why/explanation.cpp why/holders.cpp why/off_cpu_times.cpp why/stretches.cpp
    why/block_view.cpp why/groups.cpp why/side_by_side.cpp why/standard_library.cpp why/stretch_profile.cpp
    why/evidence.cpp why/typical_calls.cpp why/untimed_calls.cpp why/wording.cpp
    timeline/arrows.cpp timeline/call_details.cpp timeline/call_search.cpp timeline/index.cpp timeline/index_file.cpp
    timeline/lane.cpp timeline/leaf_facts.cpp timeline/sketch.cpp timeline/viewport.cpp
    call_values.cpp value_condition.cpp value_groups.cpp why/common_values.cpp event_rows.cpp open_waits.cpp
    event_sums.cpp event_list.cpp profile/perf_events.cpp
    profile/participant_meter.cpp profile/participants.cpp profile/spread.cpp
    heap/heap_comparison.cpp heap/heap_profile.cpp heap/heap_view.cpp
    block_names.cpp selected_calls.cpp
    counted_code.cpp last_moments.cpp last_samples.cpp unusual_calls.cpp
  USES luge_trace PkgConfig::xxhash)
set_source_files_properties(profile/measurements.cpp PROPERTIES COMPILE_DEFINITIONS LUGE_VERSION="${PROJECT_VERSION}")

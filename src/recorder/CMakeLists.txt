# The folders up to salvage/ turn what is in a channel into a trace, which a reader needs too.
luge_component(salvage
  SOURCES
    base/channel_file.cpp base/clock.cpp base/journal.cpp base/live_process.cpp base/process_status.cpp
    base/cpu_limits.cpp base/thread_buffer.cpp
    calls/argument_spec.cpp calls/c_library_calls.cpp calls/signature.cpp calls/system_words.cpp
    calls/heap_options.cpp modules/frame_steps.cpp modules/heap_choice.cpp
    drain/heap_log.cpp drain/heap_reader.cpp drain/site_names.cpp drain/tail_calls.cpp
    modules/adapters.cpp modules/call_choice.cpp modules/function_table.cpp modules/hook_choice.cpp
    modules/probed_functions.cpp
    modules/module_catalog.cpp modules/module_image.cpp modules/python_support.cpp modules/selection.cpp
    modules/kokkos_support.cpp modules/xray_choice.cpp
    stacks/call_meter.cpp stacks/fibers.cpp stacks/stack_builder.cpp
    processes/awaited_programs.cpp processes/label_table.cpp processes/process_table.cpp processes/traced_process.cpp
    processes/unseen_execs.cpp
    drain/call_counts.cpp drain/call_values.cpp drain/collector.cpp drain/dispatcher.cpp drain/label_reader.cpp
    drain/lanes.cpp drain/library_call_reader.cpp drain/pending_values.cpp drain/probe_records.cpp drain/queues.cpp
    drain/ranges.cpp drain/ring_reader.cpp drain/thread_checkpoint.cpp drain/thread_drain.cpp drain/thread_stacks.cpp
    drain/thread_track.cpp drain/traced_thread.cpp drain/worker_pool.cpp
    salvage/salvage.cpp
  USES luge_channel luge_binary luge_patch luge_trace)
# Gathering a message's fields into vector registers stalls the processor on the stores just before.
set_source_files_properties(drain/dispatcher.cpp drain/label_reader.cpp drain/thread_drain.cpp
  PROPERTIES COMPILE_OPTIONS -fno-tree-vectorize)

luge_component(recorder
  SOURCES
    ptrace/task_files.cpp ptrace/x86_64/cut_transfer.cpp ptrace/x86_64/descriptor.cpp ptrace/x86_64/detour.cpp ptrace/x86_64/vdso_room.cpp
    ptrace/x86_64/stopped_thread.cpp ptrace/x86_64/thread_state.cpp ptrace/x86_64/time_limit.cpp
    polling/brief_stops.cpp polling/family.cpp polling/pace.cpp polling/polled_process.cpp polling/polled_thread.cpp
    polling/poller.cpp polling/ptrace_aversion.cpp
    kernel/code_regions.cpp kernel/jit_code.cpp
    kernel/observer.cpp kernel/off_cpu.cpp kernel/perf_rings.cpp kernel/process_counters.cpp
    kernel/sample_cost.cpp kernel/sample_rate.cpp kernel/sampled_file.cpp kernel/sampler.cpp kernel/thread_finder.cpp
    kernel/event_choice.cpp kernel/event_rings.cpp kernel/event_sampler.cpp kernel/multiplexing.cpp
    cost/budget.cpp cost/choice_rates.cpp cost/cost_policy.cpp
    cost/crowding.cpp cost/default_allowance.cpp cost/hot_functions.cpp
    cost/overdue_choices.cpp
    flight/compactor.cpp flight/slow_call_snapshots.cpp flight/snapshot_request.cpp flight/triggers.cpp
    flight/snapshot_saver.cpp
    session/heap_counter.cpp session/recorder.cpp
    launch/background.cpp launch/launch.cpp launch/program_check.cpp launch/program_group.cpp
    launch/program_monitor.cpp launch/signal_relay.cpp launch/signal_witness.cpp
    attach/attach_check.cpp attach/attached_processes.cpp attach/attachment.cpp attach/hidden_contexts.cpp
    attach/live_modules.cpp attach/rendezvous.cpp attach/runtime_loading.cpp attach/safe_points.cpp
    attach/sleepers.cpp attach/x86_64/open_wait.cpp
    attach/stopped_threads.cpp attach/x86_64/remote_call.cpp
    ../channel/x86_64/detour.S
  USES luge_salvage)
if(LUGE_HAS_EVENTS)
  target_sources(luge_recorder PRIVATE kernel/libpfm/libpfm.cpp)
  target_include_directories(luge_recorder SYSTEM PRIVATE ${PFM_INCLUDE_DIR})
else()
  target_sources(luge_recorder PRIVATE kernel/libpfm/left_out.cpp)
endif()
target_compile_definitions(luge_recorder PRIVATE LUGE_VERSION="${PROJECT_VERSION}")

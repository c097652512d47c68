luge_component(recorder
  SOURCES
    area.cpp
    channel_file.cpp clock.cpp collector.cpp dispatcher.cpp process_status.cpp process_table.cpp recorder.cpp
    salvage.cpp traced_process.cpp
    attach/attach_check.cpp attach/attachment.cpp attach/live_modules.cpp attach/live_process.cpp attach/meeting.cpp
    attach/runtime_loading.cpp attach/safe_points.cpp attach/stopped_threads.cpp attach/x86_64/remote_call.cpp
    attach/x86_64/thread_state.cpp attach/attached_processes.cpp attach/hidden_contexts.cpp attach/sleepers.cpp
    calls/argument_spec.cpp calls/c_library_calls.cpp calls/call_choice.cpp calls/call_values.cpp calls/signature.cpp
    calls/system_words.cpp
    cost/budget.cpp cost/choice_rates.cpp cost/crowding.cpp cost/demoter.cpp cost/heat.cpp cost/overdue_choices.cpp
    drain/fibers.cpp drain/label_table.cpp drain/lanes.cpp drain/pending_values.cpp drain/queues.cpp drain/ranges.cpp
    drain/ring_reader.cpp drain/stack_builder.cpp drain/thread_calls.cpp drain/thread_checkpoint.cpp
    drain/thread_drain.cpp drain/thread_events.cpp drain/thread_labels.cpp drain/worker_pool.cpp
    flight/compactor.cpp flight/slow_call_snapshots.cpp flight/snapshot_request.cpp flight/watches.cpp
    journal/journal.cpp
    kernel/code_regions.cpp kernel/observer.cpp kernel/off_cpu.cpp kernel/perf_rings.cpp kernel/process_counters.cpp
    kernel/sample_cost.cpp kernel/sample_rate.cpp kernel/sampled_file.cpp kernel/sampler.cpp kernel/thread_finder.cpp
    launch/awaited_programs.cpp launch/background.cpp launch/launch.cpp launch/program_check.cpp launch/program_group.cpp launch/program_watch.cpp
    launch/signal_relay.cpp launch/signal_witness.cpp
    modules/adapters.cpp modules/function_table.cpp modules/hook_choice.cpp modules/module_catalog.cpp
    modules/module_image.cpp modules/python_support.cpp modules/selection.cpp
    polling/brief_stops.cpp polling/family.cpp polling/pace.cpp polling/polled_process.cpp polling/polled_thread.cpp
    polling/poller.cpp polling/ptrace_aversion.cpp polling/task_files.cpp polling/x86_64/cut_transfer.cpp
    polling/x86_64/detour.cpp polling/x86_64/stopped_thread.cpp polling/x86_64/time_limit.cpp
    polling/x86_64/descriptor.cpp ../channel/x86_64/detour.S
  USES luge_channel luge_binary luge_patch luge_trace)
target_compile_definitions(luge_recorder PRIVATE LUGE_VERSION="${PROJECT_VERSION}")

luge_component(recorder
  SOURCES
    adapters.cpp channel_file.cpp clock.cpp collector.cpp compactor.cpp demoter.cpp dispatcher.cpp fibers.cpp function_table.cpp
    heat.cpp hook_choice.cpp journal.cpp label_table.cpp launch.cpp module_catalog.cpp module_image.cpp
    pending_values.cpp process_status.cpp process_table.cpp program_check.cpp program_watch.cpp ranges.cpp recorder.cpp
    ring_reader.cpp salvage.cpp selection.cpp signal_relay.cpp signal_witness.cpp slow_call_snapshots.cpp
    snapshot_request.cpp stack_builder.cpp thread_checkpoint.cpp thread_drain.cpp thread_labels.cpp traced_process.cpp
    counted_watch.cpp python_support.cpp thread_calls.cpp thread_events.cpp watches.cpp worker_pool.cpp
    lanes.cpp queues.cpp
    budget.cpp
    attach/attach_check.cpp attach/attachment.cpp attach/live_modules.cpp attach/live_process.cpp attach/meeting.cpp
    attach/runtime_loading.cpp attach/safe_points.cpp attach/stopped_threads.cpp
    attach/x86_64/remote_call.cpp attach/x86_64/thread_state.cpp
    calls/argument_spec.cpp calls/c_library_calls.cpp calls/call_choice.cpp calls/call_values.cpp calls/signature.cpp
    calls/system_words.cpp
    kernel/observer.cpp kernel/off_cpu.cpp kernel/perf_rings.cpp kernel/process_counters.cpp kernel/sampled_file.cpp
    kernel/sampler.cpp
  USES luge_channel luge_binary luge_patch luge_trace)
target_compile_definitions(luge_recorder PRIVATE LUGE_VERSION="${PROJECT_VERSION}")

luge_component(recorder
  SOURCES
    channel_file.cpp clock.cpp collector.cpp journal.cpp salvage.cpp thread_checkpoint.cpp demoter.cpp dispatcher.cpp fibers.cpp function_table.cpp launch.cpp module_catalog.cpp
    module_image.cpp process_table.cpp program_check.cpp recorder.cpp ring_reader.cpp selection.cpp signal_relay.cpp signal_witness.cpp
    stack_builder.cpp thread_drain.cpp traced_process.cpp worker_pool.cpp
    compactor.cpp heat.cpp slow_call_snapshots.cpp snapshot_request.cpp watches.cpp
  USES luge_channel luge_binary luge_patch luge_trace)
target_compile_definitions(luge_recorder PRIVATE LUGE_VERSION="${PROJECT_VERSION}")

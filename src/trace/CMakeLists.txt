luge_component(trace
  SOURCES
    alignment.cpp causal_order.cpp clock_fit.cpp communication.cpp inequalities.cpp inferred_meaning.cpp
    arguments.cpp block.cpp block_reader.cpp call_ends.cpp descriptions.cpp disk_room.cpp event_decoder.cpp
    call_end_block.cpp fiber_ends.cpp stored_reader.cpp
    heap/cut.cpp heap/events.cpp heap/ledger.cpp heap/ledger_state.cpp heap/paths.cpp heap/replay.cpp
    heap/snapshots.cpp heap/totals.cpp
    depth_limit.cpp scrubbed_copy.cpp scrubber.cpp
    file_index.cpp file_writer.cpp folder.cpp folder_contents.cpp open_calls.cpp sample_note.cpp sighting.cpp trace.cpp
    index_file.cpp sums.cpp track_writer.cpp window_choice.cpp window_copy.cpp wording.cpp
  USES luge_support PkgConfig::zstd PkgConfig::xxhash)
target_include_directories(luge_trace SYSTEM PUBLIC ${PROTOZERO_INCLUDE_DIR})
# Gathering a span's fields into vector registers costs more than storing them one by one.
set_source_files_properties(event_decoder.cpp PROPERTIES COMPILE_OPTIONS -fno-tree-vectorize)

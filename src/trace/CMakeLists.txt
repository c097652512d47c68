luge_component(trace
  SOURCES
    block.cpp block_reader.cpp call_ends.cpp descriptions.cpp event_decoder.cpp file_index.cpp file_writer.cpp
    folder.cpp trace.cpp track_writer.cpp wording.cpp
  USES luge_support PkgConfig::zstd PkgConfig::xxhash)
target_include_directories(luge_trace SYSTEM PUBLIC ${PROTOZERO_INCLUDE_DIR})

luge_component(trace
  SOURCES block.cpp descriptions.cpp file_writer.cpp folder.cpp track_writer.cpp
  USES luge_support PkgConfig::zstd PkgConfig::xxhash)
target_include_directories(luge_trace SYSTEM PUBLIC ${PROTOZERO_INCLUDE_DIR})

add_executable(luge
  calls.cpp
  command.cpp
  diff.cpp
  diff_report.cpp
  export.cpp
  flight_options.cpp
  for_library.cpp
  import.cpp
  info.cpp
  inspect.cpp
  last.cpp
  last_data.cpp
  last_table.cpp
  main.cpp
  ranks.cpp
  reading.cpp
  record.cpp
  record_launched.cpp
  record_request.cpp
  record_running.cpp
  record_summary.cpp
  salvaging.cpp
  snapshot.cpp
  stats.cpp
  table.cpp
  threads.cpp
  tree.cpp
  view.cpp
  why.cpp
  why_example.cpp
  why_report.cpp
  window_report.cpp
)
target_compile_definitions(luge PRIVATE LUGE_VERSION="${PROJECT_VERSION}")
target_link_libraries(luge PRIVATE
  CLI11::CLI11
  luge_recorder
  luge_binary
  luge_formats
  luge_server
)
# Parsing a command line takes no time, and optimising CLI11 takes long.
set_source_files_properties(command.cpp PROPERTIES COMPILE_OPTIONS -O0)
add_dependencies(luge luge_runtime)

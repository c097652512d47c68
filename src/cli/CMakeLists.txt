add_executable(luge
  calls.cpp command.cpp export.cpp import.cpp info.cpp inspect.cpp main.cpp ranks.cpp reading.cpp salvaging.cpp
  snapshot.cpp stats.cpp table.cpp threads.cpp tree.cpp view.cpp window_report.cpp
  diff/diff.cpp diff/diff_report.cpp
  last/last.cpp last/last_data.cpp last/last_table.cpp
  record/flight_options.cpp record/for_library.cpp record/record.cpp record/record_launched.cpp
  record/record_request.cpp record/record_running.cpp record/record_summary.cpp
  why/why.cpp why/why_example.cpp why/why_report.cpp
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

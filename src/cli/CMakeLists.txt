luge_component(cli
  SOURCES
    calls.cpp command.cpp export.cpp import.cpp info.cpp inspect.cpp profile_cells.cpp rank_traffic.cpp ranks.cpp reading.cpp
    columns.cpp scrub.cpp snapshot.cpp sql.cpp table.cpp threads.cpp tree.cpp view.cpp window_report.cpp
    causal/causal.cpp causal/gains_report.cpp causal/path_report.cpp
    export_parts.cpp
    coverage/coverage.cpp coverage/evidence.cpp coverage/lcov.cpp coverage/verdicts.cpp
    event_columns.cpp spread_columns.cpp
    diff/diff.cpp diff/diff_report.cpp diff/verdicts.cpp
    doctor/checks.cpp doctor/doctor.cpp
    diff/heap_diff.cpp heap/heap.cpp heap/heap_report.cpp
    help/completion.cpp help/manual_page.cpp
    last/last.cpp last/last_data.cpp last/last_table.cpp
    record/descendants.cpp record/flight_options.cpp record/for_library.cpp record/record.cpp record/record_launched.cpp
    record/options_file.cpp record/record_request.cpp record/record_running.cpp record/record_summary.cpp
    stats/hot_lines.cpp stats/lines_report.cpp stats/stats.cpp stats/values_report.cpp
    why/why.cpp why/why_example.cpp why/why_report.cpp
  USES CLI11::CLI11 luge_reading luge_recorder luge_binary luge_formats luge_server)
target_compile_definitions(luge_cli PUBLIC LUGE_VERSION="${PROJECT_VERSION}")
# Parsing a command line takes no time, and optimising CLI11 takes long.
set_source_files_properties(command.cpp PROPERTIES COMPILE_OPTIONS -O0 SKIP_PRECOMPILE_HEADERS ON)

add_executable(luge main.cpp)
target_link_libraries(luge PRIVATE luge_cli)
luge_precompile(luge source)
add_dependencies(luge luge_runtime)

set(manual_page ${CMAKE_CURRENT_BINARY_DIR}/luge.1)
add_custom_command(OUTPUT ${manual_page} COMMAND luge --manual-page > ${manual_page} DEPENDS luge VERBATIM)
add_custom_target(luge_manual_page ALL DEPENDS ${manual_page})

set_target_properties(luge PROPERTIES EXPORT_NAME program)
install(TARGETS luge EXPORT Luge DESTINATION bin)
install(FILES ${manual_page} DESTINATION share/man/man1)
install(FILES help/luge.bash DESTINATION share/bash-completion/completions RENAME luge)
install(FILES help/luge.fish DESTINATION share/fish/vendor_completions.d)
# Debian's zsh looks in the first under /usr, and every zsh in the second under /usr/local.
foreach(folder vendor-completions site-functions)
  install(FILES help/luge.zsh DESTINATION share/zsh/${folder} RENAME _luge)
endforeach()

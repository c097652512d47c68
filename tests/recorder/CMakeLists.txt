luge_unit_tests(recorder
  SOURCES clock_test.cpp cost_policy_test.cpp dispatcher_test.cpp fibers_test.cpp hot_functions_test.cpp
    journal_test.cpp phases_test.cpp played_recording.cpp poller_test.cpp ring_reader_test.cpp stack_builder_test.cpp
    multiplexing_test.cpp thread_drain_test.cpp
  USES luge_recorder luge_formats luge_test_traces)

# The poller would leave it alone if it had a sanitizer.
add_executable(polled_program polled_program.c)
target_compile_options(polled_program PRIVATE -fno-sanitize=all)
target_link_options(polled_program PRIVATE -fno-sanitize=all)
set_target_properties(polled_program PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
set_source_files_properties(poller_test.cpp PROPERTIES
  COMPILE_DEFINITIONS POLLED_PROGRAM="${CMAKE_CURRENT_BINARY_DIR}/polled_program")
add_dependencies(recorder_tests polled_program)

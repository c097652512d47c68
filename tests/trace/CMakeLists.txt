add_library(luge_test_traces STATIC random_run.cpp scratch_trace.cpp)
target_include_directories(luge_test_traces PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_compile_options(luge_test_traces PRIVATE -O0)
target_link_libraries(luge_test_traces PUBLIC luge_trace)

luge_unit_tests(trace
  SOURCES clock_fit_test.cpp codec_test.cpp damage_test.cpp folder_test.cpp meaning_test.cpp
  USES luge_test_traces)

luge_unit_tests(window SOURCES window_choice_test.cpp window_copy_test.cpp USES luge_trace)

add_executable(write_ranks_trace write_ranks_trace.cpp)
set_target_properties(write_ranks_trace PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_link_libraries(write_ranks_trace PRIVATE luge_trace)

add_library(luge_sample_trace STATIC sample_trace.cpp)
target_link_libraries(luge_sample_trace PUBLIC luge_test_traces)
add_executable(write_sample_trace write_sample_trace.cpp)
target_link_libraries(write_sample_trace PRIVATE luge_sample_trace)
set_target_properties(write_sample_trace PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

luge_unit_tests(formats
  SOURCES formats_test.cpp ppamltracer_test.cpp
  USES luge_formats luge_sample_trace)
target_compile_definitions(formats_tests PRIVATE
  PERFETTO_QUERY="'${CMAKE_CURRENT_SOURCE_DIR}/tools/perfetto-query'")

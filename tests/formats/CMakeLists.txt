luge_unit_tests(formats
  SOURCES formats_test.cpp ppamltracer_test.cpp
  USES luge_formats luge_test_traces)
target_compile_definitions(formats_tests PRIVATE
  PERFETTO_QUERY="'${CMAKE_CURRENT_SOURCE_DIR}/tools/perfetto-query'")

luge_unit_tests(cli
  SOURCES reading_test.cpp
  USES luge_test_traces)
target_compile_definitions(cli_tests PRIVATE
  LUGE_PROGRAM="'$<TARGET_FILE:luge>'" SAMPLES="${PROJECT_SOURCE_DIR}/tests/trace/samples")
add_dependencies(cli_tests luge)

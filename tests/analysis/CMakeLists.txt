luge_unit_tests(analysis
  SOURCES block_names_test.cpp comparison_test.cpp examples_test.cpp naive_test.cpp profile_test.cpp sums_test.cpp
    causal_test.cpp event_list_test.cpp timeline_test.cpp why_test.cpp
  USES luge_analysis luge_test_traces)
target_compile_definitions(analysis_tests PRIVATE SAMPLES="${PROJECT_SOURCE_DIR}/tests/trace/samples")

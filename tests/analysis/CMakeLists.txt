luge_unit_tests(analysis
  SOURCES examples_test.cpp naive_test.cpp
  USES luge_analysis luge_test_traces)

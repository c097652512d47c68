luge_unit_tests(support
  SOURCES words_test.cpp
  USES luge_support)

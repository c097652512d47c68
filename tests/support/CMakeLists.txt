luge_unit_tests(support
  SOURCES placeholders_test.cpp secrets_test.cpp words_test.cpp
  USES luge_support)

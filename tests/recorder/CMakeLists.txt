luge_unit_tests(recorder
  SOURCES clock_test.cpp fibers_test.cpp heat_test.cpp journal_test.cpp phases_test.cpp ring_reader_test.cpp
    stack_builder_test.cpp
  USES luge_recorder luge_formats luge_test_traces)

luge_unit_tests(window SOURCES window_choice_test.cpp window_copy_test.cpp USES luge_trace)

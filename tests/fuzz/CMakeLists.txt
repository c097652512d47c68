# fuzzer.cpp is compiled in every build, so that it keeps up with the rest. Only scripts/fuzz links it.
add_library(luge_fuzz_targets STATIC fuzzer.cpp inquiry.cpp parser_targets.cpp questions.cpp)
target_compile_options(luge_fuzz_targets PRIVATE -O0)
target_compile_definitions(luge_fuzz_targets PUBLIC SAMPLES="${PROJECT_SOURCE_DIR}/tests/trace/samples")
target_link_libraries(luge_fuzz_targets PUBLIC luge_cli luge_patch luge_test_traces)

luge_unit_tests(fuzz SOURCES fuzz_test.cpp USES luge_fuzz_targets luge_workshop)
target_compile_definitions(fuzz_tests PRIVATE LUGE_TESTS="${PROJECT_SOURCE_DIR}/tests")

if(CMAKE_BUILD_TYPE STREQUAL Fuzz)
  add_executable(luge-fuzz fuzzer.cpp)
  target_link_libraries(luge-fuzz PRIVATE luge_fuzz_targets -fsanitize=fuzzer)
endif()

luge_unit_tests(cli
  SOURCES reading_test.cpp
  USES luge_test_traces)
target_compile_definitions(cli_tests PRIVATE
  LUGE_PROGRAM="'$<TARGET_FILE:luge>'" SAMPLES="${PROJECT_SOURCE_DIR}/tests/trace/samples")
add_dependencies(cli_tests luge)

# The program as a core build has it, for the price of a link: these sources come before the libraries' own.
file(GLOB_RECURSE left_out ${PROJECT_SOURCE_DIR}/src/*/left_out.cpp)
add_executable(luge-core $<TARGET_OBJECTS:luge> ${left_out})
set_target_properties(luge-core PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
get_target_property(libraries luge LINK_LIBRARIES)
target_link_libraries(luge-core PRIVATE ${libraries})

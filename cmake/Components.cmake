# Most of a file's compile time goes to the headers of libraries. The first target of each kind, `source` or `tests`,
# precompiles them, and the others reuse that. scripts/lint parses without, and so finds a missing #include.
function(luge_precompile target kind)
  get_property(owner GLOBAL PROPERTY LUGE_PRECOMPILED_${kind})
  if(owner)
    target_precompile_headers(${target} REUSE_FROM ${owner})
    return()
  endif()
  set_property(GLOBAL PROPERTY LUGE_PRECOMPILED_${kind} ${target})
  set(headers algorithm array atomic chrono cmath deque filesystem fstream functional map memory mutex numeric optional
    set span sstream string thread unordered_map variant vector fmt/format.h)
  if(kind STREQUAL tests)
    list(APPEND headers random gmock/gmock.h)
  endif()
  list(TRANSFORM headers REPLACE "(.+)" "$<$<COMPILE_LANGUAGE:CXX>:<\\1$<ANGLE-R>>")
  target_precompile_headers(${target} PRIVATE ${headers})
endfunction()

# luge_component(NAME SOURCES ... USES ...) makes the static library luge_NAME of one folder under src/.
function(luge_component name)
  cmake_parse_arguments(arg "" "" "SOURCES;USES" ${ARGN})
  add_library(luge_${name} STATIC ${arg_SOURCES})
  target_include_directories(luge_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(luge_${name} PUBLIC ${arg_USES})
  luge_precompile(luge_${name} source)
endfunction()

# luge_unit_tests(NAME SOURCES ... USES ...) makes the GoogleTest program NAME_tests.
function(luge_unit_tests name)
  cmake_parse_arguments(arg "" "" "SOURCES;USES" ${ARGN})
  add_executable(${name}_tests ${arg_SOURCES})
  set_target_properties(${name}_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  target_include_directories(${name}_tests PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  # Test code is quick to run and slow to optimise.
  target_compile_options(${name}_tests PRIVATE -O0)
  target_link_libraries(${name}_tests PRIVATE ${arg_USES} GTest::gmock GTest::gtest_main)
  luge_precompile(${name}_tests tests)
  gtest_discover_tests(${name}_tests DISCOVERY_MODE PRE_TEST)
endfunction()

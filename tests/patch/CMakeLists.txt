add_subdirectory(verifier)

add_library(luge_fuzz_targets STATIC fuzz/targets.cpp)
target_include_directories(luge_fuzz_targets PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(luge_fuzz_targets PUBLIC luge_patch)

luge_unit_tests(patch
  SOURCES
    compilers_test.cpp damaged_input_test.cpp demotion_test.cpp live_sample.cpp plan_cache_test.cpp
    probes_test.cpp skipping_test.cpp stack_switch_test.cpp verifier_test.cpp
  USES luge_fuzz_targets luge_patch luge_verifier luge_workshop ${CMAKE_DL_LIBS})
target_compile_definitions(patch_tests PRIVATE LUGE_PATCH_TESTS="${CMAKE_CURRENT_SOURCE_DIR}")

option(LUGE_FUZZ "Build luge-fuzz, as tests/patch/fuzz/run does" OFF)
if(LUGE_FUZZ)
  add_executable(luge-fuzz fuzz/fuzzer.cpp)
  target_link_libraries(luge-fuzz PRIVATE luge_fuzz_targets -fsanitize=fuzzer)
endif()

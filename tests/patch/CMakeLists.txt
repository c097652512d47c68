add_subdirectory(verifier)

luge_unit_tests(patch
  SOURCES
    compilers_test.cpp demotion_test.cpp live_sample.cpp own_calls_test.cpp plan_cache_test.cpp
    probes_test.cpp skipping_test.cpp stack_switch_test.cpp verifier_test.cpp
  USES luge_patch luge_verifier luge_workshop ${CMAKE_DL_LIBS})
target_compile_definitions(patch_tests PRIVATE LUGE_PATCH_TESTS="${CMAKE_CURRENT_SOURCE_DIR}")

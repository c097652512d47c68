# It does not link luge_binary or luge_patch: of the planner it knows only the types in plan.h.
add_library(luge_verifier STATIC
  counting_check.cpp elf_reader.cpp exit_rules.cpp filter_check.cpp guard_check.cpp original_code.cpp own_call_check.cpp patched_code.cpp
  verifier.cpp walk.cpp)
target_include_directories(luge_verifier PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(luge_verifier PUBLIC luge_support luge_channel PkgConfig::elfutils ${ZYDIS_LIBRARY})

add_executable(luge-verify main.cpp)
target_link_libraries(luge-verify PRIVATE luge_verifier luge_patch)

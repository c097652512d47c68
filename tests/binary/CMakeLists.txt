add_library(luge_workshop STATIC workshop.cpp)
target_include_directories(luge_workshop PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(luge_workshop PUBLIC luge_support)

luge_unit_tests(binary
  SOURCES elf_file_test.cpp frame_rules_test.cpp function_names_test.cpp tables_test.cpp
  USES luge_binary luge_workshop)

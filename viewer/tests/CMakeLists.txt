# Tests that drive the page in Chromium. Each file is one CTest test, and says why if it has to be skipped.
find_program(LUGE_NODE node)
file(GLOB test_files CONFIGURE_DEPENDS *.test.js)
foreach(file ${test_files})
  get_filename_component(name ${file} NAME_WE)
  if(LUGE_NODE)
    add_test(NAME viewer.${name} COMMAND ${LUGE_NODE} ${file})
  else()
    add_test(NAME viewer.${name} COMMAND ${CMAKE_COMMAND} -E echo "Skipped: node is not installed")
  endif()
  set_tests_properties(viewer.${name} PROPERTIES
    LABELS end_to_end TIMEOUT 1800 SKIP_REGULAR_EXPRESSION "^Skipped: "
    ENVIRONMENT LUGE=${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/luge)
endforeach()

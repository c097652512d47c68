# Tests that run the luge program as a user does. Each file is one CTest test, so they run side by side.

# Debian's pytest belongs to the system's interpreter, which need not be the first on PATH.
find_program(LUGE_PYTHON python3 HINTS /usr/bin REQUIRED)

function(luge_end_to_end_test name file)
  add_test(NAME end_to_end.${name}
           COMMAND ${LUGE_PYTHON} -B -m pytest -q ${file} --luge=${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/luge ${ARGN}
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  # The pattern is pytest's closing line when it skipped every test.
  set_tests_properties(end_to_end.${name} PROPERTIES
    LABELS end_to_end TIMEOUT 1800 SKIP_REGULAR_EXPRESSION "\n[0-9]+ skipped in ")
endfunction()

file(GLOB test_files CONFIGURE_DEPENDS test_*.py)
list(FILTER test_files EXCLUDE REGEX "/test_cases.py$")
foreach(file ${test_files})
  string(REGEX REPLACE ".*/test_(.*)\\.py" "\\1" name ${file})
  luge_end_to_end_test(${name} ${file})
endforeach()

set(pieces 8)
foreach(piece RANGE 1 ${pieces})
  luge_end_to_end_test(cases_${piece} ${CMAKE_CURRENT_SOURCE_DIR}/test_cases.py --piece=${piece}/${pieces})
endforeach()

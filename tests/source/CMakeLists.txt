# Tests of the source, the scripts and the manual, which need no build.
foreach(name links meanings skips structure)
  add_test(NAME source.${name} COMMAND ${LUGE_PYTHON} -B -m pytest -q ${CMAKE_CURRENT_SOURCE_DIR}/test_${name}.py
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endforeach()

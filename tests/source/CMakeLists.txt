# Tests of the source itself, which need no build.
add_test(NAME source.structure COMMAND ${LUGE_PYTHON} -B -m pytest -q ${CMAKE_CURRENT_SOURCE_DIR}/test_structure.py
         WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})

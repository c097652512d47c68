find_package(Python3 3.10 QUIET COMPONENTS Interpreter Development.Module)
luge_feature(python "the Python binding" NEEDS python3-dev IF Python3_FOUND)
if(NOT LUGE_HAS_PYTHON)
  return()
endif()

# In a wheel, libluge is in the package's own lib folder.
luge_guest_library(luge_python_native FILE lib/python/luge/_luge.abi3.so SOURCES native.c RUN_PATH $ORIGIN/lib)
luge_guest_library(luge_python_arrow FILE lib/python/luge/_arrow.abi3.so SOURCES arrow.c RUN_PATH $ORIGIN/lib)
foreach(target luge_python_native luge_python_arrow)
  target_include_directories(${target} SYSTEM PRIVATE ${Python3_INCLUDE_DIRS})
  target_compile_options(${target} PRIVATE -Wno-unused-parameter)
endforeach()

file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*.py */*.pyi */py.typed)
foreach(source ${sources})
  set(copy ${PROJECT_BINARY_DIR}/lib/python/${source})
  add_custom_command(OUTPUT ${copy} DEPENDS ${source}
    COMMAND ${CMAKE_COMMAND} -E copy ${CMAKE_CURRENT_SOURCE_DIR}/${source} ${copy} VERBATIM)
  list(APPEND copies ${copy})
  cmake_path(GET source PARENT_PATH package)
  install(FILES ${source} DESTINATION lib/python/${package})
endforeach()
add_custom_target(luge_python ALL DEPENDS ${copies})
add_dependencies(luge_python luge_python_native luge_python_arrow luge_ppamltracer)

# Under /usr, Debian's Python finds them through these links.
foreach(package luge ppamltracer)
  file(CREATE_LINK ../../python/${package} ${CMAKE_CURRENT_BINARY_DIR}/${package} SYMBOLIC)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${package} DESTINATION lib/python3/dist-packages)
endforeach()

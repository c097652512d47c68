include(CheckLanguage)
# The check caches a failure, and the compiler may have been installed since.
if(NOT CMAKE_Fortran_COMPILER)
  unset(CMAKE_Fortran_COMPILER CACHE)
endif()
check_language(Fortran)
luge_feature(fortran "the Fortran binding" NEEDS gfortran IF CMAKE_Fortran_COMPILER)
if(NOT LUGE_HAS_FORTRAN)
  return()
endif()
enable_language(Fortran)

add_library(luge_fortran STATIC luge_c.f90 luge.f90)
set_target_properties(luge_fortran PROPERTIES
  COMPILE_OPTIONS "" POSITION_INDEPENDENT_CODE ON Fortran_PREPROCESS OFF
  ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib Fortran_MODULE_DIRECTORY ${PROJECT_BINARY_DIR}/include)
if(CMAKE_Fortran_COMPILER_ID STREQUAL GNU)
  # -frecursive keeps local variables on the stack, which makes the procedures thread-safe.
  target_compile_options(luge_fortran PRIVATE
    -std=f2018 -frecursive -Wall -Wextra $<$<BOOL:${LUGE_WERROR}>:-Werror>)
endif()

target_link_libraries(luge_fortran INTERFACE luge_runtime)
luge_install_library(luge_fortran fortran)
luge_pkg_config(luge-fortran "Phases and events for the tracer Luge, in Fortran" luge_fortran REQUIRES luge)
install(FILES ${PROJECT_BINARY_DIR}/include/luge.mod ${PROJECT_BINARY_DIR}/include/luge_c.mod DESTINATION include)

cmake_minimum_required(VERSION 3.22)
project(Luge VERSION 0.1.0 LANGUAGES C CXX ASM)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2")

option(LUGE_TESTS "Build the tests" OFF)
option(LUGE_WERROR "Treat compiler warnings as errors" OFF)

add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers $<$<BOOL:${LUGE_WERROR}>:-Werror>)

# The build folder has the layout of an installation, so the program finds its runtime in both.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/luge)

include(cmake/Features.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Install.cmake)
include(cmake/Components.cmake)
include(cmake/GuestLibrary.cmake)

# In the order of their dependencies: a folder uses only folders before it.
foreach(folder support channel runtime binary patch trace recorder reading analysis formats server cli)
  add_subdirectory(src/${folder})
endforeach()
add_subdirectory(src/adapters)
add_subdirectory(bindings)
luge_report_features()

if(LUGE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

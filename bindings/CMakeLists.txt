# The interfaces for other languages. Each is a feature, which is left out if its toolchain is missing.

# With these, build/include has every public header.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/include)
file(GLOB header_folders CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/*)
foreach(folder ${header_folders})
  cmake_path(GET folder FILENAME name)
  file(CREATE_LINK ${folder} ${PROJECT_BINARY_DIR}/include/${name} SYMBOLIC)
endforeach()

add_subdirectory(fortran)
add_subdirectory(java)
add_subdirectory(python)

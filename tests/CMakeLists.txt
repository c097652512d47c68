find_package(GTest REQUIRED)
include(GoogleTest)

foreach(folder support binary patch trace recorder analysis formats cli fuzz end_to_end source)
  add_subdirectory(${folder})
endforeach()
add_subdirectory(${PROJECT_SOURCE_DIR}/viewer/tests viewer)

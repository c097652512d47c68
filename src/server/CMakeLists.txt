luge_component(server
  SOURCES
    jobs.cpp name_list.cpp outline.cpp parameters.cpp request.cpp summary_answers.cpp timeline_answers.cpp
    viewed_trace.cpp viewer.cpp
  USES luge_formats)
if(NOT LUGE_HAS_VIEW)
  target_sources(luge_server PRIVATE left_out.cpp)
  return()
endif()
target_sources(luge_server PRIVATE http_server.cpp page.S)
target_link_libraries(luge_server PRIVATE PkgConfig::httplib)

# The page is bundled from viewer/, and becomes part of the program.
set(viewer ${PROJECT_SOURCE_DIR}/viewer)
file(GLOB_RECURSE viewer_sources CONFIGURE_DEPENDS ${viewer}/src/*)
add_custom_command(
  OUTPUT main.js style.css
  COMMAND ${ESBUILD_PROGRAM} ${viewer}/src/main.ts ${viewer}/src/style.css --bundle --minify --target=es2020
          --charset=utf8 --log-level=warning --outdir=${CMAKE_CURRENT_BINARY_DIR}
  DEPENDS ${viewer_sources} ${viewer}/tsconfig.json)
set_source_files_properties(page.S PROPERTIES
  OBJECT_DEPENDS "${CMAKE_CURRENT_BINARY_DIR}/main.js;${CMAKE_CURRENT_BINARY_DIR}/style.css;${viewer_sources}"
  INCLUDE_DIRECTORIES "${CMAKE_CURRENT_BINARY_DIR};${viewer}/src")

# luge_guest_library(TARGET FILE lib/NAME.so[.N] SOURCES ... [USES ...] [RUN_PATH ...] [LINK_NAME libNAME.so]
#                    [INSTALL_ASIDE])
# makes a library over luge.h that is loaded into users' programs. It is C, so it brings no C++ library along.
# INSTALL_ASIDE installs it in lib/luge, for one that would hide a vendor's library from every program.
# It reaches libluge by its SONAME, and so gets the preloaded copy under `luge record`.
function(luge_guest_library target)
  cmake_parse_arguments(arg "INSTALL_ASIDE" "FILE;LINK_NAME" "SOURCES;USES;RUN_PATH" ${ARGN})
  cmake_path(GET arg_FILE PARENT_PATH folder)
  cmake_path(GET arg_FILE FILENAME name)
  file(RELATIVE_PATH to_lib /${folder} /lib)
  list(APPEND arg_RUN_PATH $ORIGIN/${to_lib})
  set(destination ${folder})
  if(arg_INSTALL_ASIDE)
    set(destination lib/luge)
    list(APPEND arg_RUN_PATH $ORIGIN/..)
  endif()

  add_library(${target} SHARED ${arg_SOURCES})
  set_target_properties(${target} PROPERTIES
    PREFIX "" OUTPUT_NAME ${name} SUFFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder}
    C_STANDARD 11 C_VISIBILITY_PRESET hidden BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "${arg_RUN_PATH}")
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
  target_compile_definitions(${target} PRIVATE _GNU_SOURCE LUGE_NO_INLINE)
  target_link_libraries(${target} PRIVATE ${arg_USES} luge_runtime)
  target_link_options(${target} PRIVATE LINKER:-z,now LINKER:-z,nodelete)
  install(TARGETS ${target} DESTINATION ${destination})
  if(arg_LINK_NAME)
    file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
    file(CREATE_LINK ${name} ${PROJECT_BINARY_DIR}/${folder}/${arg_LINK_NAME} SYMBOLIC)
    install(FILES ${PROJECT_BINARY_DIR}/${folder}/${arg_LINK_NAME} DESTINATION ${destination})
  endif()
endfunction()

# luge_adapter(NAME FOR INTERFACE [IF VARIABLE NEEDS PACKAGE] SOURCES ... [INCLUDES ...] [DEFINES ...]) makes
# libluge-NAME.so. One that needs headers is a feature, which is left out unless the variable is true. An adapter
# never links to its interface's library, since the program brings its own.
function(luge_adapter name)
  cmake_parse_arguments(arg "" "FOR;IF;NEEDS" "SOURCES;INCLUDES;DEFINES" ${ARGN})
  if(arg_IF)
    luge_feature(${name} "the adapter for ${arg_FOR}" NEEDS ${arg_NEEDS} IF ${arg_IF})
    string(TOUPPER LUGE_HAS_${name} is_built)
    if(NOT ${is_built})
      return()
    endif()
  endif()
  luge_guest_library(luge_${name} FILE lib/luge/libluge-${name}.so SOURCES ${arg_SOURCES})
  target_include_directories(luge_${name} SYSTEM PRIVATE ${arg_INCLUDES})
  target_compile_definitions(luge_${name} PRIVATE ${arg_DEFINES})
  target_link_options(luge_${name} PRIVATE LINKER:-z,defs)
  add_dependencies(luge luge_${name})
endfunction()

# What an installation has besides the targets, which install themselves, and how it becomes a Debian package.
#
# The parts find each other by relative paths, so the folders are bin, lib, include and share on every system.
include(CMakePackageConfigHelpers)

# luge_pkg_config(NAME DESCRIPTION LIBRARY) makes and installs NAME.pc.
function(luge_pkg_config name description library)
  set(file ${PROJECT_BINARY_DIR}/lib/pkgconfig/${name}.pc)
  cmake_parse_arguments(arg "" "REQUIRES" "" ${ARGN})
  configure_file(${PROJECT_SOURCE_DIR}/cmake/library.pc.in ${file} @ONLY)
  install(FILES ${file} DESTINATION lib/pkgconfig)
endfunction()

# luge_install_library(TARGET NAME) installs a library that programs link to, as Luge::NAME of find_package(Luge).
function(luge_install_library target name)
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
  install(TARGETS ${target} EXPORT Luge DESTINATION lib INCLUDES DESTINATION include)
endfunction()

# luge_drop_in_package(PACKAGE LIBRARY TARGET...) serves find_package(PACKAGE) from the build folder, and from an
# installation's lib/luge, where it hides nothing of AMD's own.
function(luge_drop_in_package package library)
  list(JOIN ARGN " " targets)
  set(template ${PROJECT_SOURCE_DIR}/cmake/DropInConfig.cmake.in)
  set(built ${PROJECT_BINARY_DIR}/lib/cmake/${package})
  set(to_headers ../../../include)
  set(to_library ../..)
  configure_file(${template} ${built}/${package}-config.cmake @ONLY)
  set(to_headers ../../../include/luge/drop-ins)
  set(to_library ..)
  configure_file(${template} ${package}-config.cmake @ONLY)
  # The vendor's versions say nothing of Luge's, so any that is asked for will do.
  file(CONFIGURE OUTPUT ${built}/${package}-config-version.cmake
    CONTENT "set(PACKAGE_VERSION 1.0.0)\nset(PACKAGE_VERSION_COMPATIBLE TRUE)\n")
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${package}-config.cmake ${built}/${package}-config-version.cmake
    DESTINATION lib/luge/cmake)
endfunction()

install(EXPORT Luge NAMESPACE Luge:: FILE LugeConfig.cmake DESTINATION lib/cmake/Luge)
write_basic_package_version_file(LugeConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/LugeConfigVersion.cmake DESTINATION lib/cmake/Luge)

install(DIRECTORY include/luge include/ppaml DESTINATION include)
# Off the compiler's path, where they would hide AMD's own. Their libraries are off the loader's.
install(DIRECTORY include/omnitrace include/rocprofiler-sdk-roctx include/rocprofiler-systems include/roctracer
  DESTINATION include/luge/drop-ins)
install(FILES README.md DESTINATION share/doc/luge)
install(DIRECTORY docs examples DESTINATION share/doc/luge)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME luge)
set(CPACK_PACKAGE_CONTACT "The Luge maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "function tracer for unmodified native programs")
set(CPACK_PACKAGE_DESCRIPTION
  "Luge records every function call of an optimised, stripped program and its
libraries without a rebuild. Then it says where the time went, why a call was
slow, what happened last, and what got slower.")
set(CPACK_STRIP_FILES ON)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/debian/open_folders.cmake)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS libpfm4)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS xdg-utils)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_LIST_DIR}/debian/prerm ${CMAKE_CURRENT_LIST_DIR}/debian/triggers)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS functions.txt)
file(STRINGS functions.txt lines REGEX "^MPI")
string(REGEX REPLACE "([A-Za-z0-9_]+)[ ;]*" "FUNCTION(\\1)\n" functions "${lines}")
file(CONFIGURE OUTPUT mpi_functions.h CONTENT "${functions}")

# One adapter for each ABI of MPI. The further arguments are those of luge_adapter.
function(mpi_adapter name interface)
  luge_adapter(${name} FOR ${interface} ${ARGN}
    INCLUDES ${${name}_INCLUDE_DIRS} ${CMAKE_CURRENT_BINARY_DIR}
    SOURCES collectives.c communicators.c functions.c handles.c job.c library.c meanings.c messages.c one_sided.c
      point_to_point.c polls.c requests.c rules.c ../table.c)
  if(TARGET luge_${name})
    # Every message passes through its small functions, so they are inlined across files.
    set_target_properties(luge_${name} PROPERTIES INTERPROCEDURAL_OPTIMIZATION ON)
  endif()
endfunction()

pkg_search_module(openmpi QUIET ompi-c ompi)
mpi_adapter(openmpi "Open MPI" IF openmpi_FOUND NEEDS libopenmpi-dev)
pkg_search_module(mpich QUIET mpich)
mpi_adapter(mpich MPICH IF mpich_FOUND NEEDS libmpich-dev)

option(LUGE_MPI_ABI "Build the adapter for MPI's standard ABI, which needs no headers" ON)
if(LUGE_MPI_ABI)
  mpi_adapter(mpi_abi "MPI's standard ABI" DEFINES LUGE_STANDARD_ABI)
endif()

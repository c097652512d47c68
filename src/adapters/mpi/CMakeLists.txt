# One adapter for each ABI of MPI. It wraps all the functions that the ABI's header declares.
function(mpi_adapter name interface)
  pkg_search_module(${name} QUIET ${ARGN})
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${name})
  if(${name}_FOUND)
    list(TRANSFORM ${name}_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE includes)
    execute_process(COMMAND ${CMAKE_C_COMPILER} -E ${includes} -include mpi.h -x c /dev/null OUTPUT_VARIABLE header)
    string(REGEX MATCHALL "PMPI_[A-Za-z0-9_]+ *\\(" functions "${header}")
    list(TRANSFORM functions REPLACE "PMPI_([A-Za-z0-9_]+).*" "FUNCTION(\\1)")
    list(REMOVE_DUPLICATES functions)
    # The conversions are how Fortran passes each handle of each call, and MPI_Pcontrol takes any arguments.
    list(FILTER functions EXCLUDE REGEX "_(c2f|f2c|c2f08|f082c|f2f08|f082f)\\)|Pcontrol|_FN")
    list(JOIN functions "\n" functions)
    file(CONFIGURE OUTPUT ${folder}/mpi_functions.h CONTENT "${functions}\n")
  endif()
  luge_adapter(${name} FOR ${interface} IF ${name}_FOUND NEEDS lib${name}-dev
    INCLUDES ${${name}_INCLUDE_DIRS} ${folder}
    SOURCES collectives.c communicators.c functions.c library.c meanings.c messages.c point_to_point.c ../table.c)
  if(TARGET luge_${name})
    # Every message passes through its small functions, so they are inlined across files.
    set_target_properties(luge_${name} PROPERTIES INTERPROCEDURAL_OPTIMIZATION ON)
  endif()
endfunction()

mpi_adapter(openmpi "Open MPI" ompi-c ompi)
mpi_adapter(mpich MPICH mpich)

# Other tools' interfaces, served through luge.h. docs/drop-ins.md describes them.

luge_guest_library(luge_ppamltracer FILE lib/libppamltracer.so.0 LINK_NAME libppamltracer.so
  SOURCES ppamltracer/ppamltracer.c)
configure_file(ppamltracer/ppamltracer.pc.in ${PROJECT_BINARY_DIR}/lib/pkgconfig/ppamltracer.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/lib/pkgconfig/ppamltracer.pc DESTINATION lib/pkgconfig)

# One library for each SONAME that programs were linked with.
luge_guest_library(luge_roctx FILE lib/librocprofiler-sdk-roctx.so.1 LINK_NAME librocprofiler-sdk-roctx.so
  INSTALL_ASIDE SOURCES roctx/roctx.c)
luge_guest_library(luge_roctx_0 FILE lib/librocprofiler-sdk-roctx.so.0 INSTALL_ASIDE SOURCES roctx/roctx.c)
luge_guest_library(luge_roctx64 FILE lib/libroctx64.so.4 LINK_NAME libroctx64.so
  INSTALL_ASIDE SOURCES roctx/roctx.c roctx/version.c)
target_link_options(luge_roctx64 PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/roctx/roctx64.map)

set(rocprofsys rocprofsys/luge_callbacks.c rocprofsys/user.c)
luge_guest_library(luge_rocprofsys FILE lib/librocprof-sys-user.so.1 LINK_NAME librocprof-sys-user.so
  INSTALL_ASIDE SOURCES ${rocprofsys})
luge_guest_library(luge_rocprofsys_0 FILE lib/librocprof-sys-user.so.0 INSTALL_ASIDE SOURCES ${rocprofsys})
luge_guest_library(luge_omnitrace FILE lib/libomnitrace-user.so.1 LINK_NAME libomnitrace-user.so
  INSTALL_ASIDE SOURCES ${rocprofsys})

luge_drop_in_package(rocprofiler-systems librocprof-sys-user.so
  rocprofiler-systems-user-library rocprofiler-systems-causal-api-library)
luge_drop_in_package(omnitrace libomnitrace-user.so omnitrace-user-library)
luge_drop_in_package(rocprofiler-sdk-roctx librocprofiler-sdk-roctx.so rocprofiler-sdk-roctx-shared-library)

luge_guest_library(luge_nvtx FILE lib/luge/libluge-nvtx.so
  SOURCES nvtx/domain.c nvtx/events.c nvtx/injection.c nvtx/utf8.c)
add_dependencies(luge luge_nvtx)

luge_guest_library(luge_kokkos FILE lib/luge/libluge-kokkos.so SOURCES kokkos/loading.c kokkos/tool.c)
add_dependencies(luge luge_kokkos)

add_subdirectory(mpi)

# OpenMP. omp-tools.h lies among a compiler's own headers, so its folder cannot be searched for others.
file(GLOB clang_headers /usr/lib/llvm-*/lib/clang/*/include /usr/lib*/clang/*/include)
find_file(LUGE_OMP_TOOLS_H omp-tools.h PATHS ${clang_headers})
luge_adapter(ompt FOR "LLVM's OpenMP" IF LUGE_OMP_TOOLS_H NEEDS libomp-dev
  DEFINES LUGE_OMP_TOOLS_H="${LUGE_OMP_TOOLS_H}"
  SOURCES openmp/constructs.c openmp/ompt.c openmp/scopes.c)

# The next two adapters need no headers of their interfaces.
option(LUGE_GOMP "Build the adapter for gcc's OpenMP" ON)
option(LUGE_HIP "Build the adapter for HIP" ON)
if(LUGE_GOMP)
  luge_adapter(gomp FOR "gcc's OpenMP" SOURCES openmp/constructs.c openmp/gomp.c openmp/gomp_tasks.c)
endif()
if(LUGE_HIP)
  luge_adapter(hip FOR HIP SOURCES hip/call.c hip/described_calls.c hip/kernel_names.c hip/plain_calls.c)
endif()

find_path(LUGE_OPENCL_HEADERS CL/cl.h)
luge_adapter(opencl FOR OpenCL IF LUGE_OPENCL_HEADERS NEEDS opencl-c-headers INCLUDES ${LUGE_OPENCL_HEADERS}
  SOURCES opencl/call.c opencl/commands.c opencl/functions.c opencl/library.c opencl/pending.c opencl/queues.c table.c)

# NVIDIA's installers keep CUPTI's headers apart from CUDA's.
find_path(LUGE_CUDA_HEADERS cuda.h HINTS ENV CUDA_HOME PATHS /usr/local/cuda /opt/cuda PATH_SUFFIXES include)
cmake_path(GET LUGE_CUDA_HEADERS PARENT_PATH toolkit)
find_path(LUGE_CUPTI_HEADERS cupti_activity.h HINTS ${LUGE_CUDA_HEADERS} ${toolkit}/extras/CUPTI/include)
if(LUGE_CUDA_HEADERS AND LUGE_CUPTI_HEADERS)
  # Those of CUDA 11 lack the records that the adapter reads.
  file(STRINGS ${LUGE_CUDA_HEADERS}/cuda.h has_cuda REGEX "^#define CUDA_VERSION +1[23][0-9][0-9][0-9]")
endif()
luge_adapter(cuda FOR CUDA IF has_cuda NEEDS "NVIDIA's CUDA toolkit 12 or 13"
  INCLUDES ${LUGE_CUDA_HEADERS} ${LUGE_CUPTI_HEADERS} DEFINES LUGE_CUDA_TOOLKIT="${toolkit}"
  SOURCES cuda/calls.c cuda/delivery.c cuda/injection.c cuda/library.c cuda/records.c)

option(LUGE_PYTHON_ADAPTER "Build the adapter for Python's functions, which needs no headers" ON)
if(LUGE_PYTHON_ADAPTER)
  luge_adapter(cpython FOR Python SOURCES python/frames.c python/interpreter.c python/monitoring.c
    python/names.c python/profile.c python/tasks.c python/threads.c python/wrappers.c table.c)
  # Its wrapper of the interpreter's loop must end in a tail call, in every kind of build.
  target_compile_options(luge_cpython PRIVATE -O2 -fno-plt)
  set_target_properties(luge_cpython PROPERTIES INTERPROCEDURAL_OPTIMIZATION ON)
endif()

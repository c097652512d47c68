# The library that is preloaded into traced programs. It calls no library function and touches no vector
# register; README.md beside this file says why.
add_library(luge_runtime SHARED
  boot.cpp bytes.cpp channel.cpp code_edit.cpp demotion.cpp environment.cpp exec.cpp hooks.cpp loader.cpp
  modules.cpp ring.cpp slow_probe.cpp stubs.cpp thread.cpp
  x86_64/probes.S x86_64/unwind_info.cpp)
set_target_properties(luge_runtime PROPERTIES
  OUTPUT_NAME luge-runtime CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON LINKER_LANGUAGE C)
target_link_libraries(luge_runtime PRIVATE luge_channel c)
target_compile_options(luge_runtime PRIVATE
  "$<$<COMPILE_LANGUAGE:CXX>:-O2;-fno-exceptions;-fno-rtti;-fno-threadsafe-statics;-fno-builtin>"
  -mgeneral-regs-only -fno-stack-protector -fno-sanitize=all -fcf-protection=none -ftls-model=initial-exec
  -U_FORTIFY_SOURCE -U_GLIBCXX_ASSERTIONS)
target_link_options(luge_runtime PRIVATE
  -nostdlib -fno-sanitize=all LINKER:-z,now LINKER:-z,defs LINKER:-z,nodelete LINKER:-z,noexecstack)

# libluge: what `luge record` preloads, and what programs that use luge.h link to. It calls no library function,
# and outside api/ it touches no vector register; README.md beside this file says why.
set(api_sources
  api/adapter_events.cpp api/control.cpp api/events.cpp api/marker_hooks.cpp api/open_phases.cpp api/phases.cpp
  api/device_events.cpp)
set(core_sources
  thread_buffers.cpp memory_locking.cpp sanitizer_options.cpp group_alias.cpp
  boot.cpp bytes.cpp chosen_calls.cpp code_edit.cpp connection.cpp demotion.cpp environment.cpp exec.cpp hooks.cpp
  label_events.cpp labels.cpp listeners.cpp loader.cpp locks.cpp luge_program.cpp modules.cpp ring.cpp ring_access.cpp
  safe_read.cpp slow_probe.cpp stubs.cpp thread.cpp tracers.cpp wrappers.cpp xray_events.cpp xray_sleds.cpp coz_counters.cpp
  call_sites.cpp module_list.cpp attach/commands.cpp attach/rendezvous.cpp x86_64/rendezvous.S
  calls/call_roles.cpp calls/descriptors.cpp calls/fetches.cpp calls/captured_calls.cpp
  heap/call_paths.cpp heap/heap_hooks.cpp heap/sampling.cpp heap/stack_reader.cpp x86_64/heap_call.S
  debugger.cpp fault_handlers.cpp x86_64/fault_context.cpp x86_64/fault_entry.S x86_64/routine_frames.cpp
  x86_64/stackless_probes.cpp x86_64/stub_code.cpp
  sandbox/bpf.cpp sandbox/deferral.cpp sandbox/fallback_clock.cpp sandbox/filtered_calls.cpp sandbox/filters.cpp
  sandbox/foreign_threads.cpp sandbox/sandbox_hooks.cpp x86_64/guard.S x86_64/system_call.S
  sandbox/lasting_children.cpp x86_64/legacy_calls.cpp x86_64/own_calls.cpp x86_64/relay.S
  x86_64/contended.S x86_64/gate.S x86_64/probes.S x86_64/unwind_info.cpp ../channel/x86_64/detour.S)
add_library(luge_runtime SHARED ${core_sources} ${api_sources})
set_target_properties(luge_runtime PROPERTIES
  OUTPUT_NAME luge SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
  CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON LINKER_LANGUAGE C)
target_include_directories(luge_runtime PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(luge_runtime PRIVATE luge_channel c)
target_compile_definitions(luge_runtime PRIVATE LUGE_NO_INLINE)
set_source_files_properties(${core_sources} PROPERTIES COMPILE_OPTIONS -mgeneral-regs-only)
target_compile_options(luge_runtime PRIVATE
  "$<$<COMPILE_LANGUAGE:CXX>:-O2;-fno-exceptions;-fno-rtti;-fno-threadsafe-statics;-fno-builtin>"
  -fno-stack-protector -fno-sanitize=all -fcf-protection=none -ftls-model=initial-exec
  -U_FORTIFY_SOURCE -U_GLIBCXX_ASSERTIONS)
target_link_options(luge_runtime PRIVATE
  -nostdlib -fno-sanitize=all LINKER:-z,now LINKER:-z,defs LINKER:-z,nodelete LINKER:-z,noexecstack
  LINKER:-Bsymbolic-functions)
# gdb passes over a local list, and an exported one would replace the program's; see debugger.cpp.
add_custom_command(TARGET luge_runtime POST_BUILD
  COMMAND ${CMAKE_OBJCOPY} --globalize-symbol=__jit_debug_descriptor $<TARGET_FILE:luge_runtime>)

luge_install_library(luge_runtime luge)
luge_pkg_config(luge "Phases and events for the tracer Luge" luge)

luge_component(patch
  SOURCES
    code_map.cpp counted_copy.cpp fragments.cpp function_code.cpp loops.cpp ownership.cpp patch_sites.cpp
    plan.cpp plan_cache.cpp planner.cpp
    x86_64/assembler.cpp x86_64/code_search.cpp x86_64/counting.cpp x86_64/decoder.cpp x86_64/event_sleds.cpp
    x86_64/debugger_file.cpp x86_64/idioms.cpp x86_64/moved_sleds.cpp x86_64/own_calls.cpp x86_64/spin_loop.cpp
    x86_64/heap_filter.cpp x86_64/increments.cpp
    x86_64/exit_filter.cpp x86_64/jump_tables.cpp x86_64/liveness.cpp x86_64/stack_switches.cpp x86_64/stubs.cpp
  USES luge_binary luge_channel PkgConfig::xxhash ${ZYDIS_LIBRARY})

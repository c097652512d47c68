luge_component(support
  SOURCES file.cpp job.cpp name_pattern.cpp output.cpp parallel.cpp placeholders.cpp private_files.cpp
    progress.cpp secret_names.cpp secrets.cpp spelling.cpp text.cpp units.cpp
  USES fmt::fmt Threads::Threads ${UTF8PROC_LIBRARY})

# Its list is written by luge_report_features().
target_sources(luge_support PRIVATE features.cpp)
set_source_files_properties(features.cpp PROPERTIES INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})

luge_component(support
  SOURCES file.cpp job.cpp name_pattern.cpp output.cpp parallel.cpp placeholders.cpp progress.cpp text.cpp units.cpp
  USES fmt::fmt Threads::Threads)

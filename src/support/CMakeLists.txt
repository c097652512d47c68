luge_component(support
  SOURCES file.cpp name_pattern.cpp parallel.cpp text.cpp units.cpp
  USES fmt::fmt Threads::Threads)

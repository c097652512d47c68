luge_component(support
  SOURCES file.cpp parallel.cpp
  USES fmt::fmt Threads::Threads)

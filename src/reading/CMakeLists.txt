luge_component(reading
  SOURCES open_trace.cpp salvaged_folder.cpp
  USES luge_salvage)

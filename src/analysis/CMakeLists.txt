luge_component(analysis
  SOURCES
    call_census.cpp call_stream.cpp call_tree.cpp distribution.cpp name_search.cpp overview.cpp selection.cpp
    statistics.cpp
  USES luge_trace)

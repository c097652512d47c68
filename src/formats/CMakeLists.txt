luge_component(formats
  SOURCES chrome.cpp folded.cpp perfetto.cpp statistics_csv.cpp timeline.cpp
  USES luge_analysis ZLIB::ZLIB)

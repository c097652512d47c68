luge_component(formats
  SOURCES
    chrome.cpp folded.cpp perfetto.cpp staging.cpp statistics_csv.cpp timeline.cpp
    otf/archive.cpp otf/ppamltracer.cpp
  USES luge_analysis ${OTF_LIBRARY} ZLIB::ZLIB)
target_include_directories(luge_formats SYSTEM PRIVATE ${OTF_INCLUDE_DIR})

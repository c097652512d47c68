luge_component(formats
  SOURCES
    call_paths.cpp importers.cpp name_label.cpp staging.cpp statistics_csv.cpp timeline.cpp trace_builder.cpp
    statistics_json.cpp values.cpp
    chrome.cpp folded.cpp pprof.cpp rocprof/domain.cpp rocprof/export.cpp
    flamegraph/difference.cpp flamegraph/drawing.cpp flamegraph/export.cpp
    otf/archive.cpp otf/export.cpp otf/import.cpp otf/ppamltracer.cpp
    otf2/archive.cpp otf2/definitions.cpp otf2/export.cpp otf2/import.cpp otf2/messages.cpp otf2/sealed_reader.cpp
    perfetto/export.cpp perfetto/packet_stream.cpp
    sqlite/database.cpp sqlite/export.cpp
    xray/basic_log.cpp xray/export.cpp xray/flight_recorder_log.cpp xray/import.cpp xray/map.cpp
  USES luge_analysis luge_binary ${OTF_LIBRARY} ${OTF2_LIBRARY} ${SQLITE_LIBRARY} PkgConfig::isal ZLIB::ZLIB ${CMAKE_DL_LIBS})
target_include_directories(luge_formats SYSTEM PRIVATE ${OTF_INCLUDE_DIR} ${OTF2_INCLUDE_DIR})

luge_component(formats
  SOURCES
    call_paths.cpp importers.cpp name_label.cpp staging.cpp event_fields.cpp statistics_csv.cpp timeline.cpp trace_builder.cpp
    statistics_json.cpp values.cpp
    call_columns.cpp chrome.cpp folded.cpp pprof.cpp rocprof/domain.cpp rocprof/export.cpp
    rocprof/records.cpp
    flamegraph/difference.cpp flamegraph/drawing.cpp flamegraph/export.cpp
    perfetto/export.cpp perfetto/packet_stream.cpp
    xray/basic_log.cpp xray/export.cpp xray/flight_recorder_log.cpp xray/import.cpp xray/map.cpp
  USES luge_analysis luge_binary PkgConfig::isal ZLIB::ZLIB)

# A format with a library of its own is a feature of cmake/Dependencies.cmake, which is named as its folder is.
function(optional_format folder)
  string(TOUPPER ${folder} name)
  if(LUGE_HAS_${name})
    list(TRANSFORM ARGN PREPEND ${folder}/ OUTPUT_VARIABLE sources)
    target_sources(luge_formats PRIVATE ${sources})
    target_include_directories(luge_formats SYSTEM PRIVATE ${${name}_INCLUDE_DIR})
    target_link_libraries(luge_formats PUBLIC ${${name}_LIBRARY} ZLIB::ZLIB ${CMAKE_DL_LIBS})
  else()
    target_sources(luge_formats PRIVATE ${folder}/left_out.cpp)
  endif()
endfunction()

optional_format(otf archive.cpp export.cpp import.cpp plain_text.cpp ppamltracer.cpp)
optional_format(otf2
  archive.cpp communicators.cpp definitions.cpp export.cpp import.cpp messages.cpp mpi_records.cpp roles.cpp
  sealed_reader.cpp)
optional_format(sqlite
  database.cpp descriptions.cpp event_columns.cpp event_scan.cpp event_tables.cpp export.cpp query.cpp
  ../rocpd/export.cpp ../rocpd/import.cpp ../rocpd/schema.cpp ../rocpd/source.cpp)

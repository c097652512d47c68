# The parts of Luge that need more than the core dependencies, and that a build may therefore leave out.
option(LUGE_CORE "Leave out every feature that needs more than the core dependencies" OFF)

# luge_feature(NAME TITLE NEEDS WHAT_TO_INSTALL IF VARIABLE...) sets LUGE_HAS_NAME if all the variables are true.
function(luge_feature name title)
  cmake_parse_arguments(arg "" "NEEDS" "IF" ${ARGN})
  set(is_built true)
  foreach(variable ${arg_IF})
    if(LUGE_CORE OR NOT ${variable})
      set(is_built false)
    endif()
  endforeach()
  string(TOUPPER LUGE_HAS_${name} result)
  set(${result} ${is_built} PARENT_SCOPE)
  set_property(GLOBAL APPEND_STRING PROPERTY LUGE_FEATURES
    "{\"${name}\", \"${title}\", \"${arg_NEEDS}\", ${is_built}},\n")
  if(NOT is_built)
    set_property(GLOBAL APPEND_STRING PROPERTY LUGE_LEFT_OUT "\n  ${title}, which needs ${arg_NEEDS}")
  endif()
endfunction()

# After the last feature: tells the user, and the program through src/support/features.cpp.
function(luge_report_features)
  get_property(features GLOBAL PROPERTY LUGE_FEATURES)
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/src/support/features.inc CONTENT "${features}")
  get_property(left_out GLOBAL PROPERTY LUGE_LEFT_OUT)
  if(left_out)
    message(NOTICE "Luge is built without:${left_out}")
  endif()
endfunction()

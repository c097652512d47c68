add_library(luge_channel INTERFACE)
target_include_directories(luge_channel INTERFACE ${PROJECT_SOURCE_DIR}/src)

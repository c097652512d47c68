find_package(Java 11 QUIET COMPONENTS Development)
if(Java_FOUND)
  # FindJNI also wants the JVM's and AWT's libraries, which a JNI library does not link.
  file(REAL_PATH ${Java_JAVAC_EXECUTABLE} javac)
  cmake_path(SET jdk_include NORMALIZE ${javac}/../../include)
  find_path(LUGE_JNI_INCLUDE_DIR jni.h HINTS ${jdk_include} ENV JAVA_HOME PATH_SUFFIXES include)
endif()
luge_feature(java "the Java binding" NEEDS default-jdk-headless IF Java_FOUND LUGE_JNI_INCLUDE_DIR)
if(NOT LUGE_HAS_JAVA)
  return()
endif()

# Makes share/java/NAME.jar of one package, with the library of jni/NAME.c and what that needs inside it.
function(luge_jar name package)
  set(uses ${ARGN})
  string(REPLACE . / package_path ${package})
  set(work ${CMAKE_CURRENT_BINARY_DIR}/${name})
  set(jar ${PROJECT_BINARY_DIR}/share/java/${name}.jar)

  set(jni_library lib/luge/lib${name}_java.so)
  luge_guest_library(${name}_jni FILE ${jni_library} SOURCES jni/${name}.c USES ${uses})
  target_include_directories(${name}_jni SYSTEM PRIVATE ${LUGE_JNI_INCLUDE_DIR} ${LUGE_JNI_INCLUDE_DIR}/linux)
  # The parameters of a JNI function are given.
  target_compile_options(${name}_jni PRIVATE -Wno-unused-parameter)

  set(libraries ${jni_library})
  foreach(target ${uses} luge_runtime)
    list(APPEND libraries lib/$<TARGET_SONAME_FILE_NAME:${target}>)
  endforeach()
  list(JOIN libraries " " library_list)
  file(READ NativeLibrary.java.in template)
  string(CONFIGURE "${template}" loader @ONLY)
  file(GENERATE OUTPUT ${work}/NativeLibrary.java CONTENT "${loader}")

  set(resources ${work}/classes/${package_path}/linux-${CMAKE_SYSTEM_PROCESSOR})
  list(TRANSFORM libraries PREPEND ${PROJECT_BINARY_DIR}/)
  file(GLOB sources CONFIGURE_DEPENDS ${package_path}/*.java)
  add_custom_command(OUTPUT ${jar}
    COMMAND ${CMAKE_COMMAND} -E rm -rf ${work}/classes
    COMMAND ${CMAKE_COMMAND} -E make_directory ${resources} ${PROJECT_BINARY_DIR}/share/java
    COMMAND ${CMAKE_COMMAND} -E copy ${libraries} ${resources}
    COMMAND ${Java_JAVAC_EXECUTABLE} --release 11 -encoding UTF-8 -Xlint:all $<$<BOOL:${LUGE_WERROR}>:-Werror>
            -d ${work}/classes ${sources} ${work}/NativeLibrary.java
    COMMAND ${Java_JAR_EXECUTABLE} --create --file ${jar} -C ${work}/classes .
    DEPENDS ${sources} ${work}/NativeLibrary.java ${name}_jni ${uses} luge_runtime
    COMMAND_EXPAND_LISTS VERBATIM)
  add_custom_target(${name}_jar ALL DEPENDS ${jar})
  install(FILES ${jar} DESTINATION share/java)
endfunction()

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS NativeLibrary.java.in)
luge_jar(luge luge)
luge_jar(ppamltracer com.galois.ppaml.tracer luge_ppamltracer)

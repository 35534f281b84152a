# Lets a layer `#include "NAME.inc"`, which holds a `{path, text}` for each of these files. The paths
# start at FOLDER. It is written when CMake runs, so that the linter needs no build.
function(sweepq_embed layer name)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "FOLDER" "FILES")
  set(entries "")
  foreach(path IN LISTS arg_FILES)
    set(file ${CMAKE_CURRENT_SOURCE_DIR}/${arg_FOLDER}/${path})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
    file(READ ${file} text)
    string(APPEND entries "{\"${path}\", R\"embedded(${text})embedded\"},\n")
  endforeach()

  set(folder ${CMAKE_CURRENT_BINARY_DIR}/embedded)
  file(CONFIGURE OUTPUT ${folder}/${name}.inc CONTENT "@entries@" @ONLY)
  target_include_directories(sweepq_${layer} SYSTEM PRIVATE ${folder})
endfunction()

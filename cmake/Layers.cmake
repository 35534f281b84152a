# Declares the current folder of src/ as a library. It sees the headers of the layers that it USES
# and no others, so an include that points the wrong way fails to compile.
#
# SWEEPQ_UNITY compiles a layer as one file, which shares the cost of their headers and templates.
# So no two files of a layer may define the same private name.
function(sweepq_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES;LIBRARIES")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "/(main|preload)\\.cpp$")  # Each is a target of its own.
  list(TRANSFORM arg_USES PREPEND sweepq_)

  set(view ${PROJECT_BINARY_DIR}/include/${name})
  file(MAKE_DIRECTORY ${view})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${view}/${name} SYMBOLIC)

  add_library(sweepq_${name} STATIC ${sources})
  target_include_directories(sweepq_${name} PUBLIC ${view})
  target_link_libraries(sweepq_${name} PUBLIC ${arg_USES} PRIVATE ${arg_LIBRARIES})
  if(SWEEPQ_UNITY)
    set_target_properties(sweepq_${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  endif()
endfunction()

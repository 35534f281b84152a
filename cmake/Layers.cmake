# Declares the current folder of src/ as a library. It sees the headers of the layers that it USES
# and no others, so an include that points the wrong way fails to compile.
function(sweepq_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES;LIBRARIES")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  list(TRANSFORM arg_USES PREPEND sweepq_)

  set(view ${PROJECT_BINARY_DIR}/include/${name})
  file(MAKE_DIRECTORY ${view})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${view}/${name} SYMBOLIC)

  add_library(sweepq_${name} STATIC ${sources})
  target_include_directories(sweepq_${name} PUBLIC ${view})
  target_link_libraries(sweepq_${name} PUBLIC ${arg_USES} PRIVATE ${arg_LIBRARIES})
endfunction()

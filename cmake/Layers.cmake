# Declares the current folder of src/ as a library. It sees the headers of the layers that it USES
# and no others, so an include that points the wrong way fails to compile.
#
# SWEEPQ_UNITY compiles a layer as one file, which shares the cost of their headers and templates.
# So no two files of a layer, or of layers that are compiled together, may define the same private
# name.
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

# Compiles the other layers as a part of the first. Each file that the compiler is given costs
# several seconds for the standard library's templates alone, whatever its size.
function(sweepq_compile_together first)
  foreach(layer IN LISTS ARGN)
    get_target_property(sources sweepq_${layer} SOURCES)
    set(shared "")
    foreach(source IN LISTS sources)
      get_property(is_alone SOURCE ${source} TARGET_DIRECTORY sweepq_${layer}
                   PROPERTY SKIP_UNITY_BUILD_INCLUSION)
      if(NOT is_alone)
        list(APPEND shared ${source})
      endif()
    endforeach()
    set_source_files_properties(${shared} TARGET_DIRECTORY sweepq_${layer}
                                PROPERTIES HEADER_FILE_ONLY ON SKIP_UNITY_BUILD_INCLUSION ON)
    set_target_properties(sweepq_${layer} PROPERTIES LINKER_LANGUAGE CXX)
    target_sources(sweepq_${first} PRIVATE ${shared})
    target_include_directories(sweepq_${first}
      PRIVATE $<TARGET_PROPERTY:sweepq_${layer},INCLUDE_DIRECTORIES>)
    # Each archive now needs the other, so the linker is given them twice.
    target_link_libraries(sweepq_${first} PRIVATE sweepq_${layer})
    target_link_libraries(sweepq_${layer} PRIVATE sweepq_${first})
  endforeach()
endfunction()

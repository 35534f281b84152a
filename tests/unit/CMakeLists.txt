find_package(GTest REQUIRED)

# One executable for each folder, which mirrors the layer of the same name.
file(GLOB folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *)
foreach(layer IN LISTS folders)
  file(GLOB sources CONFIGURE_DEPENDS ${layer}/*.cpp)
  if(NOT sources OR NOT TARGET sweepq_${layer})
    continue()
  endif()
  add_executable(${layer}_test ${sources})
  target_include_directories(${layer}_test PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(${layer}_test PRIVATE sweepq_${layer} GTest::gmock GTest::gtest_main)
  add_test(NAME ${layer} COMMAND ${layer}_test)
endforeach()

set_source_files_properties(runner/programs_test.cpp PROPERTIES
  COMPILE_DEFINITIONS SAMPLE_LOGS="${CMAKE_CURRENT_SOURCE_DIR}/runner/logs")

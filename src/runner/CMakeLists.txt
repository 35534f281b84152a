sweepq_layer(runner USES base LIBRARIES Boost::headers deps::re2 deps::sqlite3)
add_subdirectory(isolation/preload)
add_dependencies(sweepq_runner sweepq_preload)
set(preload_library ${CMAKE_CURRENT_BINARY_DIR}/isolation/preload/libsweepq_preload.so)
set_source_files_properties(isolation/file_calls.cpp PROPERTIES
  COMPILE_DEFINITIONS SWEEPQ_PRELOAD_LIBRARY="${preload_library}"
  OBJECT_DEPENDS ${preload_library}
  SKIP_UNITY_BUILD_INCLUSION ON)
sweepq_embed(runner container_init FOLDER . FILES container_init.sh)

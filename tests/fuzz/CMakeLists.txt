# One fuzzer for each source file. Its first inputs are in corpus/, under the same name.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_executable(fuzz_${name} ${source})
  set_target_properties(fuzz_${name} PROPERTIES OUTPUT_NAME ${name})
  target_link_libraries(fuzz_${name} PRIVATE sweepq_search)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
endforeach()

target_link_libraries(fuzz_job_output PRIVATE sweepq_targets)
target_link_libraries(fuzz_hydra PRIVATE sweepq_import)
target_link_libraries(fuzz_foreign PRIVATE sweepq_import sweepq_targets)
target_link_libraries(fuzz_loggers PRIVATE sweepq_runner)

cmake_minimum_required(VERSION 3.25)

include(cmake/Needs.cmake)
if(NOT DEFINED ENV{CXX})
  find_program(CXX_PROGRAM NAMES ${CMAKE_CXX_COMPILER} c++ g++ clang++ NO_CACHE)
  sweepq_need("a C++ compiler" CXX_PROGRAM)
  sweepq_stop_if_any_is_missing()
endif()

project(sweepq VERSION 0.2.0 DESCRIPTION "An ML experiment scheduler" LANGUAGES CXX)

option(SWEEPQ_STATIC "Link one static executable" OFF)
option(SWEEPQ_UNITY "Compile files in batches, which is faster from scratch" OFF)
option(SWEEPQ_TESTS "Build the unit tests" OFF)
option(SWEEPQ_SANITIZE "Check memory use and undefined behaviour at run time" OFF)
option(SWEEPQ_FUZZ "Build the libFuzzer targets (needs clang++)" OFF)

if(SKBUILD)  # `pip install` then puts the executable itself on PATH.
  set(CMAKE_INSTALL_BINDIR ${SKBUILD_SCRIPTS_DIR})
endif()

include(GNUInstallDirs)
include(cmake/Compiler.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Embed.cmake)
include(cmake/Layers.cmake)

foreach(layer base expr stand_ins spec model code import search policy engine sim runner results
              targets store catalog client forecast submit sdk controller web cli)
  add_subdirectory(src/${layer})
endforeach()

if(SWEEPQ_TESTS)
  enable_testing()
  add_subdirectory(tests/unit)
  # bench/dispatch.py compiles this itself. It is here for the linter.
  add_executable(spawn_loop EXCLUDE_FROM_ALL bench/spawn_loop.cpp)
endif()

# bench/search.py, bench/pareto.py and bench/curves.py build and run these.
foreach(driver search_driver auto_driver)
  add_executable(${driver} EXCLUDE_FROM_ALL bench/${driver}.cpp)
  target_link_libraries(${driver} PRIVATE sweepq_search)
endforeach()

# bench/reading.py builds and runs this.
add_executable(scan_driver EXCLUDE_FROM_ALL bench/scan_driver.cpp)
target_link_libraries(scan_driver PRIVATE sweepq_runner)

if(SWEEPQ_FUZZ)
  add_subdirectory(tests/fuzz)
endif()

install(FILES LICENSE TYPE DOC)

cmake_minimum_required(VERSION 3.25)
project(sweepq VERSION 0.1.0 DESCRIPTION "An ML experiment scheduler" LANGUAGES CXX)

option(SWEEPQ_STATIC "Link one static executable" OFF)
option(SWEEPQ_TESTS "Build the unit tests" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_options(-Wall -Wextra -Wshadow -Wconversion -Wno-missing-field-initializers)

include(cmake/Dependencies.cmake)
include(cmake/Layers.cmake)

foreach(layer base spec search engine attempt supervisor targets store controller cli)
  if(EXISTS ${PROJECT_SOURCE_DIR}/src/${layer}/CMakeLists.txt)
    add_subdirectory(src/${layer})
  endif()
endforeach()

if(SWEEPQ_TESTS)
  enable_testing()
  add_subdirectory(tests/unit)
endif()

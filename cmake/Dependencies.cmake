# Finds the libraries, as deps::NAME, and decides how executables are linked to them.

find_package(Threads REQUIRED)
find_package(PkgConfig QUIET)
sweepq_need(pkg-config PkgConfig_FOUND)
find_package(fmt 9 QUIET)
sweepq_need("fmt 9" fmt_FOUND)
find_package(nlohmann_json 3.11 QUIET)
sweepq_need("nlohmann/json 3.11" nlohmann_json_FOUND)
find_path(RAPIDJSON_FOLDER rapidjson/reader.h)  # Its releases differ in their CMake files.
sweepq_need(RapidJSON RAPIDJSON_FOLDER)
find_path(TOML_FOLDER toml++/toml.h)  # Headers only, since Debian has no archive of it.
sweepq_need(toml++ TOML_FOLDER)
find_package(CLI11 QUIET)
sweepq_need(CLI11 CLI11_FOUND)
find_package(Boost 1.74 CONFIG QUIET)  # Headers only.
sweepq_need("Boost 1.74" Boost_FOUND)
find_package(Eigen3 CONFIG QUIET)
sweepq_need("Eigen 3" Eigen3_FOUND)

# These bundle the dashboard's page.
find_program(NODE_PROGRAM node)
sweepq_need(Node.js NODE_PROGRAM)
find_program(NPM_PROGRAM npm)
sweepq_need(npm NPM_PROGRAM)

set(shared_libraries "")
foreach(name uv sqlite3 yaml re2 utf8proc xxhash z)
  set(archives "")
  if(SWEEPQ_STATIC)
    set(archives lib${name}.a lib${name}_a.a)
  endif()
  find_library(${name}_LIBRARY NAMES ${archives} ${name} NAMES_PER_DIR)
  sweepq_need(lib${name} ${name}_LIBRARY)
  add_library(deps::${name} INTERFACE IMPORTED)
  target_link_libraries(deps::${name} INTERFACE ${${name}_LIBRARY})
  if(NOT ${name}_LIBRARY MATCHES "\\.a$")
    list(APPEND shared_libraries ${name})
  endif()
endforeach()

if(PkgConfig_FOUND)
  # Newer releases of RE2 stand on dozens of Abseil's libraries, which only pkg-config can list.
  pkg_check_modules(RE2 QUIET re2)
  sweepq_need(libre2 RE2_FOUND)
  target_link_libraries(deps::re2 INTERFACE ${RE2_LDFLAGS})
  pkg_check_modules(CLP QUIET clp)
  sweepq_need("COIN-OR CLP" CLP_FOUND)
endif()

# Only a static CLP needs what it stands on to be named. Its LAPACK is written in Fortran, whose
# run-time library needs libquadmath on some architectures.
find_library(clp_LIBRARY NAMES libClp.a HINTS ${CLP_LIBRARY_DIRS})
add_library(deps::clp INTERFACE IMPORTED)
target_include_directories(deps::clp INTERFACE ${CLP_INCLUDE_DIRS})
if(SWEEPQ_STATIC AND clp_LIBRARY AND NOT shared_libraries)
  set(beneath_clp bz2 z lapack blas gfortran)
  foreach(name IN LISTS beneath_clp)
    find_library(${name}_ARCHIVE lib${name}.a HINTS ${CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES})
    sweepq_need(lib${name}.a ${name}_ARCHIVE)
  endforeach()
  target_link_libraries(deps::clp INTERFACE Clp CoinUtils ${beneath_clp})
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|ppc64le")
    target_link_libraries(deps::clp INTERFACE quadmath)
  endif()
else()
  target_link_directories(deps::clp INTERFACE ${CLP_LIBRARY_DIRS})
  target_link_libraries(deps::clp INTERFACE Clp CoinUtils)
  list(APPEND shared_libraries clp)
endif()

sweepq_stop_if_any_is_missing()

add_library(deps::rapidjson INTERFACE IMPORTED)
target_include_directories(deps::rapidjson INTERFACE ${RAPIDJSON_FOLDER})

add_library(deps::toml INTERFACE IMPORTED)
target_include_directories(deps::toml INTERFACE ${TOML_FOLDER})
target_compile_definitions(deps::toml INTERFACE TOML_ENABLE_FORMATTERS=0)  # We only parse.

# Only its headers. src/base/fmt_library.cpp compiles the rest.
add_library(deps::fmt INTERFACE IMPORTED)
target_include_directories(deps::fmt INTERFACE
  $<TARGET_PROPERTY:fmt::fmt-header-only,INTERFACE_INCLUDE_DIRECTORIES>)

if(SWEEPQ_STATIC)
  add_compile_options(-ffunction-sections -fdata-sections)
  add_link_options(LINKER:--gc-sections)
  if(shared_libraries)
    list(JOIN shared_libraries ", " names)
    message(NOTICE "sweepq will not be fully static: this system has no archive of ${names}")
    set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
  else()
    include(${CMAKE_CURRENT_LIST_DIR}/StaticLink.cmake)
  endif()
endif()

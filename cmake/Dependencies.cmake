# Finds the libraries, as deps::NAME, and decides how executables are linked to them.

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(fmt 9 REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(CLI11 REQUIRED)
find_package(Boost 1.74 CONFIG REQUIRED)  # Headers only.
find_package(Eigen3 CONFIG REQUIRED)

set(shared_libraries "")
foreach(name uv sqlite3 yaml re2 xxhash)
  set(archives "")
  if(SWEEPQ_STATIC)
    set(archives lib${name}.a lib${name}_a.a)
  endif()
  find_library(${name}_LIBRARY NAMES ${archives} ${name} NAMES_PER_DIR REQUIRED)
  add_library(deps::${name} INTERFACE IMPORTED)
  target_link_libraries(deps::${name} INTERFACE ${${name}_LIBRARY})
  if(NOT ${name}_LIBRARY MATCHES "\\.a$")
    list(APPEND shared_libraries ${name})
  endif()
endforeach()

# Newer releases of RE2 stand on dozens of Abseil's libraries, which only pkg-config can list.
pkg_check_modules(RE2 REQUIRED QUIET re2)
target_link_libraries(deps::re2 INTERFACE ${RE2_LDFLAGS})

# Only a static CLP needs what it stands on to be named. Its LAPACK is written in Fortran, whose
# run-time library needs libquadmath on some architectures.
pkg_check_modules(CLP REQUIRED QUIET clp)
find_library(clp_LIBRARY NAMES libClp.a HINTS ${CLP_LIBRARY_DIRS})
add_library(deps::clp INTERFACE IMPORTED)
target_include_directories(deps::clp INTERFACE ${CLP_INCLUDE_DIRS})
if(SWEEPQ_STATIC AND clp_LIBRARY AND NOT shared_libraries)
  target_link_libraries(deps::clp INTERFACE Clp CoinUtils bz2 z lapack blas gfortran)
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|ppc64le")
    target_link_libraries(deps::clp INTERFACE quadmath)
  endif()
else()
  target_link_directories(deps::clp INTERFACE ${CLP_LIBRARY_DIRS})
  target_link_libraries(deps::clp INTERFACE Clp CoinUtils)
  list(APPEND shared_libraries clp)
endif()

# Debian has no static fmt, and its header-only form adds seconds to each file that includes it.
if(SWEEPQ_STATIC)
  add_library(deps::fmt ALIAS fmt::fmt-header-only)
else()
  add_library(deps::fmt ALIAS fmt::fmt)
endif()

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

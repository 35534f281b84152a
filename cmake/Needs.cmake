# Collects all that the build lacks, so that one message can say how to install it.

set(missing_needs "")

# Notes WHAT as missing unless the variable FOUND is true.
macro(sweepq_need what found)
  if(NOT ${found})
    list(APPEND missing_needs "${what}")
  endif()
endmacro()

function(sweepq_stop_if_any_is_missing)
  if(NOT missing_needs)
    return()
  endif()
  file(READ ${CMAKE_SOURCE_DIR}/tools/packages.sh lists)
  string(REGEX MATCH "\\[apt:build\\]=\"([^\"]*)\"" entry "${lists}")
  string(REGEX REPLACE "[ \n]+" " " apt_packages "${CMAKE_MATCH_1}")
  list(REMOVE_DUPLICATES missing_needs)
  list(JOIN missing_needs ", " names)
  # CMake leaves indented lines unbroken.
  message(FATAL_ERROR
    "sweepq cannot be built without: ${names}.\n"
    "On Debian 12 or Ubuntu 24.04 and later, this installs all that it needs:\n"
    "  sudo apt-get install ${apt_packages}\n"
    "Elsewhere, or without root, run this in sweepq's source folder and build again:\n"
    "  conda env create --name sweepq --file environment.yml && conda activate sweepq\n")
endfunction()

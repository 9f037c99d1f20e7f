cmake_minimum_required(VERSION 3.22)
project(moonlet VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "Multilayer perceptrons, from a microcontroller to a cluster")

option(MOONLET_PORTABLE "Build only the core, with no exceptions, RTTI, threads or libraries" OFF)
option(MOONLET_CORE_ONLY "Build only the core: no tables, models or command" OFF)
option(MOONLET_FEW_TARGETS "Compile the kernels for fewer SIMD targets, to build sooner" OFF)
option(MOONLET_BUILD_TESTS "Build the tests and examples" OFF)
option(MOONLET_BUILD_FUZZERS "Build the fuzzers; see the preset asan" OFF)
option(MOONLET_BUILD_PYTHON "Build the Python package, for Python_EXECUTABLE" OFF)
option(MOONLET_MPI "Let the command train under mpirun, if MPI is found" ON)
option(MOONLET_WERROR "Treat warnings as errors" OFF)
set(MOONLET_HOT_FLAGS "" CACHE STRING "Extra compiler flags for the core")
set(MOONLET_READER_FLAGS "" CACHE STRING "Extra compiler flags for the table reader")
set(MOONLET_MODEL_FLAGS "" CACHE STRING "Extra compiler flags for fitting and using models")
set(MOONLET_COLD_FLAGS "" CACHE STRING "Extra compiler flags for formats, reports, the command and tests")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

if(MOONLET_PORTABLE)
  set(MOONLET_CORE_ONLY ON)
endif()

include(GNUInstallDirs)
include(cmake/toolchain.cmake)
if(SKBUILD)
  # A wheel carries its libraries, so it takes static ones where there is a choice.
  list(PREPEND CMAKE_FIND_LIBRARY_SUFFIXES ${CMAKE_STATIC_LIBRARY_SUFFIX})
endif()
include(cmake/dependencies.cmake)
include(cmake/tiers.cmake)
include(cmake/pages.cmake)
include(cmake/library.cmake)

if(NOT MOONLET_CORE_ONLY)
  include(cmake/command.cmake)
endif()
if(NOT MOONLET_CORE_ONLY AND NOT SKBUILD)
  include(cmake/c_interface.cmake)
endif()
include(cmake/install.cmake)

if(PROJECT_IS_TOP_LEVEL AND CMAKE_SYSTEM_PROCESSOR STREQUAL "wasm32")
  add_subdirectory(playground)
endif()

if(PROJECT_IS_TOP_LEVEL AND NOT MOONLET_CORE_ONLY AND EXISTS ${PROJECT_SOURCE_DIR}/bench)
  add_subdirectory(bench)
endif()

if(MOONLET_BUILD_PYTHON)
  add_subdirectory(python)
endif()

if(MOONLET_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

if(MOONLET_BUILD_FUZZERS)
  add_subdirectory(tests/fuzz)
endif()

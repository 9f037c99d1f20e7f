# Other people's libraries: the installed one where there is one, else a pinned upstream release.

include(FetchContent)

# Downloads a release from GitHub, and sets NAME_SOURCE_DIR and NAME_BINARY_DIR.
macro(moonlet_download name repository tag)
  message(STATUS "${name} is not installed: fetching ${repository} ${tag}")
  # With a SOURCE_SUBDIR that does not exist, nothing is added to the build.
  FetchContent_Declare(${name} GIT_REPOSITORY https://github.com/${repository}.git GIT_TAG ${tag}
                       SOURCE_SUBDIR download-only)
  FetchContent_MakeAvailable(${name})
endmacro()

# Builds a release from GitHub as a static library. Further arguments are its options, NAME=VALUE.
function(moonlet_fetch name repository tag)
  set(CMAKE_POLICY_DEFAULT_CMP0077 NEW)
  set(CMAKE_POLICY_VERSION_MINIMUM 3.5)
  set(BUILD_SHARED_LIBS OFF)
  set(BUILD_TESTING OFF)
  foreach(option IN LISTS ARGN)
    string(REPLACE "=" ";" pair ${option})
    set(${pair} CACHE INTERNAL "")
  endforeach()
  moonlet_download(${name} ${repository} ${tag})
  # We add the folder ourselves, to keep it out of installs.
  add_subdirectory(${${name}_SOURCE_DIR} ${${name}_BINARY_DIR} EXCLUDE_FROM_ALL)
endfunction()

if(MOONLET_PORTABLE)
  return()
endif()

# For fetched libraries. CMake allows this only outside a function.
enable_language(C)
find_package(Threads REQUIRED)

find_package(hwy 1.0.3 CONFIG QUIET)
if(NOT hwy_FOUND)
  moonlet_fetch(highway google/highway 1.2.0 HWY_ENABLE_CONTRIB=OFF HWY_ENABLE_EXAMPLES=OFF
                HWY_ENABLE_TESTS=OFF HWY_ENABLE_INSTALL=OFF)
  add_library(hwy::hwy ALIAS hwy)
endif()

# The libraries that users of the static `moonlet` must link too. All others are headers only.
set(MOONLET_LINKED_LIBRARIES Threads::Threads hwy::hwy)

if(MOONLET_CORE_ONLY)
  return()
endif()

find_package(fmt 8 CONFIG QUIET)
if(NOT fmt_FOUND)
  moonlet_fetch(fmt fmtlib/fmt 10.2.1 FMT_INSTALL=OFF)
endif()

find_package(nlohmann_json 3.10 CONFIG QUIET)
if(NOT nlohmann_json_FOUND)
  moonlet_fetch(json nlohmann/json v3.11.3)
endif()

find_package(FastFloat CONFIG QUIET)
if(NOT FastFloat_FOUND)
  moonlet_fetch(fast_float fastfloat/fast_float v6.1.6)
endif()

find_package(date CONFIG QUIET)
if(NOT date_FOUND)
  moonlet_fetch(date HowardHinnant/date v3.0.3)
endif()

find_package(CLI11 2.1 CONFIG QUIET)
if(NOT CLI11_FOUND)
  moonlet_fetch(cli11 CLIUtils/CLI11 v2.4.2)
endif()

find_package(ZLIB QUIET)
if(NOT ZLIB_FOUND)
  moonlet_fetch(zlib madler/zlib v1.3.1 ZLIB_BUILD_EXAMPLES=OFF)
  add_library(ZLIB::ZLIB ALIAS zlibstatic)
endif()

include(${CMAKE_CURRENT_LIST_DIR}/find_plain_library.cmake)

moonlet_find_plain_library(utf8proc utf8proc.h)
if(NOT TARGET utf8proc::utf8proc)
  moonlet_fetch(utf8proc JuliaStrings/utf8proc v2.9.0 UTF8PROC_INSTALL=OFF)
  add_library(utf8proc::utf8proc ALIAS utf8proc)
endif()

find_path(MOONLET_PROTOZERO_DIR protozero/pbf_message.hpp)
if(NOT MOONLET_PROTOZERO_DIR)
  moonlet_download(protozero mapbox/protozero v1.7.1)
  set(MOONLET_PROTOZERO_DIR ${protozero_SOURCE_DIR}/include)
endif()
add_library(moonlet_protozero INTERFACE)
target_include_directories(moonlet_protozero SYSTEM INTERFACE ${MOONLET_PROTOZERO_DIR})

list(APPEND MOONLET_LINKED_LIBRARIES fmt::fmt ZLIB::ZLIB utf8proc::utf8proc)

add_library(moonlet_text INTERFACE)
target_link_libraries(moonlet_text INTERFACE fmt::fmt nlohmann_json::nlohmann_json)

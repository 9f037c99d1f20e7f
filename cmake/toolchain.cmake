# How our own code is compiled and linked: the target `moonlet_options`.

set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

set(MOONLET_INCLUDE_DIRS ${PROJECT_SOURCE_DIR}/src ${PROJECT_BINARY_DIR}/include)
configure_file(cmake/build_config.hpp.in include/moonlet/base/build_config.hpp)

add_library(moonlet_options INTERFACE)
target_compile_features(moonlet_options INTERFACE cxx_std_20)
target_include_directories(moonlet_options INTERFACE ${MOONLET_INCLUDE_DIRS})
target_compile_definitions(moonlet_options INTERFACE
  MOONLET_VERSION="${PROJECT_VERSION}"
  $<$<BOOL:${MOONLET_FEW_TARGETS}>:MOONLET_FEW_TARGETS=1>)

if(NOT MSVC)
  target_compile_options(moonlet_options INTERFACE
    -Wall -Wextra -Wpedantic -Wshadow $<$<BOOL:${MOONLET_WERROR}>:-Werror>
    -fno-math-errno
    # The kernels fuse multiplies and adds themselves, so no compiler's choice changes a result.
    $<$<NOT:$<BOOL:${MOONLET_PORTABLE}>>:-ffp-contract=off>)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # Without the first, position-independent code stops GCC from inlining our own functions.
  target_compile_options(moonlet_options INTERFACE -fno-semantic-interposition -Wno-psabi)
  if(CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
    # GCC 12 reports an overlap inside std::string's operator+ (GCC bug 105329).
    target_compile_options(moonlet_options INTERFACE -Wno-restrict)
  endif()
  # At -O3, std::string gets false reports. Its header silences them, but not once precompiled.
  # So a release has either those warnings, when it is being checked, or precompiled headers.
  if(CMAKE_BUILD_TYPE STREQUAL "Release" AND MOONLET_WERROR)
    set(CMAKE_DISABLE_PRECOMPILE_HEADERS ON)
  elseif(CMAKE_BUILD_TYPE STREQUAL "Release")
    target_compile_options(moonlet_options INTERFACE
      -Wno-array-bounds -Wno-stringop-overflow -Wno-stringop-overread)
  endif()
endif()
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  target_link_options(moonlet_options INTERFACE LINKER:--as-needed)
endif()

option(MOONLET_FAST_TOOLS "Use ccache and mold where they are installed" OFF)
if(MOONLET_FAST_TOOLS)
  find_program(MOONLET_CCACHE ccache)
  if(MOONLET_CCACHE)
    # Without these settings, ccache passes over every file that uses a precompiled header.
    set(CMAKE_CXX_COMPILER_LAUNCHER
        env CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime ${MOONLET_CCACHE})
    target_compile_options(moonlet_options INTERFACE
      $<$<CXX_COMPILER_ID:GNU>:-fpch-preprocess>
      "$<$<CXX_COMPILER_ID:Clang,AppleClang>:SHELL:-Xclang -fno-pch-timestamp>")
  endif()
  include(CheckLinkerFlag)
  check_linker_flag(CXX -fuse-ld=mold MOONLET_HAS_MOLD)
  if(MOONLET_HAS_MOLD)
    add_link_options(-fuse-ld=mold)
  endif()
endif()

# Our code falls into tiers by how much its speed matters: HOT, READER, MODEL and COLD. Each has its
# flags, MOONLET_TIER_FLAGS, and its own precompiled copy of the standard headers.

set(MOONLET_STANDARD_HEADERS
  <algorithm> <array> <cmath> <cstdint> <cstdio> <cstring> <functional> <limits> <memory> <numeric>
  <optional> <span> <string> <string_view> <utility> <vector>)
if(NOT MOONLET_PORTABLE)
  list(APPEND MOONLET_STANDARD_HEADERS
    <atomic> <charconv> <chrono> <deque> <filesystem> <map> <mutex> <set> <unordered_map> <variant>)
endif()
file(CONFIGURE OUTPUT empty.cpp CONTENT "")

# Above the reader, a release vectorises its loops as -O3 would, but inlines and unrolls less.
if(CMAKE_BUILD_TYPE STREQUAL "Release" AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  list(PREPEND MOONLET_MODEL_FLAGS -O2 -fvect-cost-model=dynamic)
  list(PREPEND MOONLET_COLD_FLAGS -O2 -fvect-cost-model=dynamic)
  list(PREPEND MOONLET_HOT_FLAGS -O3)  # For the hot file of a cold target.
endif()

# Compiles a library as a part of TIER.
function(moonlet_set_tier target tier)
  set(flags ${MOONLET_${tier}_FLAGS})
  string(TOLOWER moonlet_${tier}_headers headers)
  # The tests share the fuzzers' build, so only the folders with parsers pay for counting coverage.
  if(MOONLET_BUILD_FUZZERS AND target MATCHES "^moonlet_(nn|io|table|model|formats)$")
    list(APPEND flags -fsanitize=fuzzer-no-link)
    string(APPEND headers _for_fuzzers)
  endif()
  if(MOONLET_PORTABLE)
    list(APPEND flags -fno-exceptions -fno-rtti -Wdouble-promotion)
  endif()
  target_compile_options(${target} PRIVATE ${flags})
  # A batch changes what the compiler inlines, so the code whose speed we measure stays out.
  if(tier MATCHES "MODEL|COLD")
    moonlet_compile_in_batches(${target})
  endif()

  if(NOT TARGET ${headers})
    add_library(${headers} OBJECT EXCLUDE_FROM_ALL ${PROJECT_BINARY_DIR}/empty.cpp)
    target_link_libraries(${headers} PRIVATE moonlet_options)
    target_compile_options(${headers} PRIVATE ${flags})
    target_precompile_headers(${headers} PRIVATE ${MOONLET_STANDARD_HEADERS})
  endif()
  target_precompile_headers(${target} REUSE_FROM ${headers})
endfunction()

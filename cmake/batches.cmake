# Divides sources into batches that can each be compiled as one file, which takes about half the time.
#
# In one file, the private names of all its sources meet: two alike would clash, or overload each
# other unnoticed. So sources that share a name go in different batches, and nobody has to know the
# names in other files. Names are found by their place, at the left margin of formatted code.
#
# As a script, for clang-tidy: cmake -DSOURCES=A;B -P batches.cmake prints each one's batch.

cmake_minimum_required(VERSION 3.22)

# Larger batches save little more, and leave cores idle at the end of a build.
set(MOONLET_BATCH_FILES 12)

# Sets `names` to those that `code` declares outside any class or function.
function(moonlet_declared_names code)
  string(REGEX REPLACE "\\[\\[[^]]*\\]\\] " "" code "${code}")
  string(REGEX MATCHALL "\nenum [A-Z][^}]*" enumerators "${code}")
  string(REGEX MATCHALL "[A-Z][A-Za-z0-9_]*" names "${enumerators}")
  string(REGEX MATCHALL "\n[A-Za-z][^]\n[(={;]*" heads "${code}")
  foreach(head IN LISTS heads)
    if(head MATCHES "^\n(namespace|template|static_assert|[A-Z_]+$)")
      continue()
    elseif(head MATCHES "^\n(enum class|enum|class|struct|union) ([A-Za-z0-9_]+)")
      list(APPEND names ${CMAKE_MATCH_2})
    elseif(head MATCHES "[\n *&]([A-Za-z0-9_]+) *$")
      list(APPEND names ${CMAKE_MATCH_1})
    endif()
  endforeach()
  set(names ${names} PARENT_SCOPE)
endfunction()

# Sets `names` to those that only this source's `code` is meant to see.
function(moonlet_private_names code)
  string(REGEX MATCHALL "\n(using|static|constexpr) [^]\n[(={;]*" private "${code}")
  string(REPLACE "\n}  // namespace\n" "\n§" code "${code}")
  string(REGEX MATCHALL "\nnamespace {\n[^§]*" unnamed "${code}")
  moonlet_declared_names("${private};${unnamed}")
  # A constant inside a function must not shadow another file's.
  string(REGEX MATCHALL "(constexpr|  const) [^]\n[(=;]* k[A-Z][A-Za-z0-9]*" constants "${code}")
  list(TRANSFORM constants REPLACE ".* " "")
  set(names ${names} ${constants} PARENT_SCOPE)
endfunction()

# Sets `batches` to a number for each source, which is 0 for one that must be compiled alone.
function(moonlet_find_batches)
  set(batches "")
  foreach(source IN LISTS ARGN)
    file(READ ${source} code)
    moonlet_private_names("${code}")
    list(JOIN names | any)
    set(clash ";(${any});")
    # Macros, and the system's short names such as `read`, reach beyond what we can see.
    if(code MATCHES "\n(#define|int main|using namespace|#include <(unistd|fcntl|sys/))"
       OR ";${MOONLET_HEADER_NAMES};" MATCHES "${clash}")
      list(APPEND batches 0)
      continue()
    endif()
    set(batch 1)
    while(files_${batch} EQUAL MOONLET_BATCH_FILES OR (names AND "${names_${batch}};" MATCHES "${clash}"))
      math(EXPR batch "${batch} + 1")
    endwhile()
    math(EXPR files_${batch} "${files_${batch}} + 1")
    foreach(name IN LISTS names)
      string(APPEND names_${batch} ";${name}")
    endforeach()
    list(APPEND batches ${batch})
  endforeach()
  set(batches ${batches} PARENT_SCOPE)
endfunction()

function(moonlet_compile_in_batches target)
  if(NOT MOONLET_BATCHES)
    return()
  endif()
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources INCLUDE REGEX "\\.cpp$")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${sources})
  moonlet_find_batches(${sources})
  foreach(source batch IN ZIP_LISTS sources batches)
    if(batch)
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${batch})
    endif()
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  # GCC takes an included source for a header.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
endfunction()

# Sets MOONLET_HEADER_NAMES. Any of our headers may come into a batch with another of its sources.
function(moonlet_read_headers)
  set(folders src cli python/native tests)
  list(TRANSFORM folders REPLACE ".+" "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../\\0/*.hpp")
  file(GLOB_RECURSE headers ${folders})
  set(all "")
  foreach(header IN LISTS headers)
    file(READ ${header} code)
    moonlet_declared_names("${code}")
    list(APPEND all ${names})
  endforeach()
  set(MOONLET_HEADER_NAMES ${all} PARENT_SCOPE)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${headers})
endfunction()

if(CMAKE_SCRIPT_MODE_FILE)
  moonlet_read_headers()
  moonlet_find_batches(${SOURCES})
  execute_process(COMMAND ${CMAKE_COMMAND} -E echo ${batches})
elseif(MOONLET_BATCHES)
  moonlet_read_headers()
endif()

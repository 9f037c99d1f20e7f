# Writes OUTPUT: the page SOURCE, with each /* include FILE */ replaced by that file. Two names are
# special: Chart.js is the file CHART_JS, and WebAssembly is the file WASM in hexadecimal.
# An OUTPUT that ends in .inc gets the page's bytes for a C++ array; there are none without CHART_JS.

cmake_minimum_required(VERSION 3.22)
cmake_path(GET SOURCE PARENT_PATH folder)
set(page "")
if(CHART_JS)
  file(READ ${SOURCE} page)
endif()

string(REGEX MATCHALL "/\\* include [^ ]+ \\*/" markers "${page}")
foreach(marker IN LISTS markers)
  string(REGEX REPLACE "/\\* include ([^ ]+) \\*/" "\\1" name "${marker}")
  if(name STREQUAL "Chart.js")
    file(READ ${CHART_JS} part)
  elseif(name STREQUAL "WebAssembly")
    file(READ ${WASM} part HEX)
  else()
    file(READ ${folder}/${name} part)
  endif()
  string(REPLACE "${marker}" "${part}" page "${page}")
endforeach()
file(WRITE ${OUTPUT} "${page}")

if(OUTPUT MATCHES "\\.inc$")
  file(READ ${OUTPUT} bytes HEX)
  string(REGEX REPLACE "(................................)" "\\1\n" bytes "${bytes}")
  string(REGEX REPLACE "([0-9a-f][0-9a-f])" "0x\\1," bytes "${bytes}")
  file(WRITE ${OUTPUT} "${bytes}")
endif()

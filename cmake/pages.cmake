# The report and the playground are single HTML files, put together at build time.

if(MOONLET_CORE_ONLY AND NOT CMAKE_SYSTEM_PROCESSOR STREQUAL "wasm32")
  return()
endif()

# Chart.js: the installed one, else a pinned upstream release. Without either, all else still builds.
set(MOONLET_CHART_JS_RELEASE
    https://github.com/chartjs/Chart.js/releases/download/v3.9.1/chart.js-3.9.1.tgz
    CACHE STRING "Where to fetch Chart.js if it is not installed")
set(fetched ${PROJECT_BINARY_DIR}/_deps/chart-js)
find_file(MOONLET_CHART_JS chart.min.js PATHS /usr/share/javascript/chart.js ${fetched}/package/dist
          NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH DOC "chart.min.js of Chart.js 3")
if(NOT MOONLET_CHART_JS)
  message(STATUS "Chart.js is not installed: fetching ${MOONLET_CHART_JS_RELEASE}")
  file(DOWNLOAD ${MOONLET_CHART_JS_RELEASE} ${fetched}/release.tgz STATUS status TLS_VERIFY ON
       TIMEOUT 60)
  if(status MATCHES "^0;")
    file(ARCHIVE_EXTRACT INPUT ${fetched}/release.tgz DESTINATION ${fetched}
         PATTERNS package/dist/chart.min.js)
    set(MOONLET_CHART_JS ${fetched}/package/dist/chart.min.js)
  else()
    message(WARNING "Chart.js could not be fetched (${status}), so this build cannot write reports. "
                    "Install libjs-chart.js, or set MOONLET_CHART_JS to a chart.min.js of version 3.")
    set(MOONLET_CHART_JS "")
  endif()
endif()

# Makes `output` from the page `source`; see assemble_page.cmake. WASM names a module's target.
function(moonlet_add_page source output)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" WASM "")
  cmake_path(GET source PARENT_PATH folder)
  file(GLOB parts CONFIGURE_DEPENDS ${folder}/* ${PROJECT_SOURCE_DIR}/src/moonlet/report/page/*)
  set(script ${PROJECT_SOURCE_DIR}/cmake/assemble_page.cmake)
  if(arg_WASM)
    set(module $<TARGET_FILE:${arg_WASM}>)
  endif()
  add_custom_command(OUTPUT ${output} DEPENDS ${parts} ${script} ${MOONLET_CHART_JS} ${arg_WASM}
    COMMAND ${CMAKE_COMMAND} -DSOURCE=${source} -DOUTPUT=${output} -DCHART_JS=${MOONLET_CHART_JS}
            -DWASM=${module} -P ${script}
    VERBATIM)
endfunction()

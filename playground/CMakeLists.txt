if(NOT MOONLET_CHART_JS)
  message(FATAL_ERROR "The playground needs Chart.js.")
endif()

add_executable(engine engine.cpp)
set_target_properties(engine PROPERTIES SUFFIX .wasm)
target_link_libraries(engine PRIVATE moonlet_train)
target_link_options(engine PRIVATE -mexec-model=reactor LINKER:--strip-all)

set(page ${PROJECT_BINARY_DIR}/playground.html)
moonlet_add_page(${CMAKE_CURRENT_SOURCE_DIR}/page/playground.html ${page} WASM engine)
add_custom_target(playground ALL DEPENDS ${page})

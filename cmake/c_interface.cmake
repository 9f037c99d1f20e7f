# libmoonlet_c: a shared library that holds all that a prediction needs, and shows only moonlet.h.

set(folder ${PROJECT_SOURCE_DIR}/src/moonlet/c_api)
add_library(moonlet_c SHARED ${folder}/c_api.cpp)
add_library(moonlet::c ALIAS moonlet_c)
set_target_properties(moonlet_c PROPERTIES EXPORT_NAME c VERSION ${PROJECT_VERSION} SOVERSION 0)
target_include_directories(moonlet_c INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/src> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(moonlet_c PRIVATE moonlet_model)
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  target_link_options(moonlet_c PRIVATE LINKER:--version-script=${folder}/exports.map)
endif()

install(TARGETS moonlet_c EXPORT moonlet-targets)
install(FILES src/moonlet/moonlet.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/moonlet)

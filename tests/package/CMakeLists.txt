# A project of someone else's, which knows moonlet only as an installed package.
cmake_minimum_required(VERSION 3.22)
project(outside LANGUAGES C CXX)

find_package(moonlet 0.1 REQUIRED)

add_executable(outside main.cpp)
target_link_libraries(outside PRIVATE moonlet::moonlet)

add_executable(without_exceptions without_exceptions.cpp)
target_link_libraries(without_exceptions PRIVATE moonlet::moonlet)
target_compile_options(without_exceptions PRIVATE -fno-exceptions)

# Each header that the manual shows compiles alone, from those that were installed.
foreach(header base/config formats/checkpoint/load formats/export formats/import report/report)
  file(CONFIGURE OUTPUT ${header}.cpp CONTENT "#include <moonlet/${header}.hpp>\n")
  target_sources(outside PRIVATE ${PROJECT_BINARY_DIR}/${header}.cpp)
endforeach()

add_executable(outside_c main.c)
target_link_libraries(outside_c PRIVATE moonlet::c)

# Linking all of moonlet into a plug-in shows that it is position-independent and lacks no library.
add_library(plugin SHARED main.cpp)
target_link_libraries(plugin PRIVATE -Wl,--whole-archive moonlet::moonlet -Wl,--no-whole-archive)
target_link_options(plugin PRIVATE LINKER:--no-undefined)

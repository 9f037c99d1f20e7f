# A project of someone else's, which knows moonlet only as an installed package.
cmake_minimum_required(VERSION 3.22)
project(outside LANGUAGES C CXX)

find_package(moonlet 0.1 REQUIRED)

add_executable(outside main.cpp)
target_link_libraries(outside PRIVATE moonlet::moonlet)

add_executable(outside_c main.c)
target_link_libraries(outside_c PRIVATE moonlet::c)

# Linking all of moonlet into a plug-in shows that it is position-independent and lacks no library.
add_library(plugin SHARED main.cpp)
target_link_libraries(plugin PRIVATE -Wl,--whole-archive moonlet::moonlet -Wl,--no-whole-archive)
target_link_options(plugin PRIVATE LINKER:--no-undefined)

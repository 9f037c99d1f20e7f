cmake_minimum_required(VERSION 3.22)
project(moonlet VERSION 0.1.0 LANGUAGES CXX)

option(MOONLET_BUILD_TESTS "Build the tests" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/moonlet/*.cpp)
add_library(moonlet ${sources})
target_compile_features(moonlet PUBLIC cxx_std_20)
target_include_directories(moonlet PUBLIC src)

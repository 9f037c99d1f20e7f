# The Python package. It is assembled in this folder's build folder, from where it can be imported.

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir COMMAND_ERROR_IS_FATAL ANY
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS native/*.cpp)
nanobind_add_module(moonlet_python NOMINSIZE NB_SUPPRESS_WARNINGS ${sources})
target_include_directories(moonlet_python PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(moonlet_python PRIVATE moonlet moonlet_options)
target_compile_options(moonlet_python PRIVATE ${MOONLET_COLD_FLAGS})
moonlet_compile_in_batches(moonlet_python)
# Every input passes through the loops here, so they are as hot as the core.
set_source_files_properties(native/network.cpp PROPERTIES COMPILE_OPTIONS "${MOONLET_HOT_FLAGS}")
set(package ${CMAKE_CURRENT_BINARY_DIR}/moonlet)
set_target_properties(moonlet_python PROPERTIES OUTPUT_NAME _native
                      LIBRARY_OUTPUT_DIRECTORY ${package})
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  # Other packages in the process may bring their own zlib or Highway.
  target_link_options(moonlet_python PRIVATE LINKER:--exclude-libs,ALL)
endif()

if(SKBUILD)
  include(wheel.cmake)
  return()
endif()

file(MAKE_DIRECTORY ${package})
file(GLOB modules CONFIGURE_DEPENDS moonlet/*.py moonlet/*.pyi moonlet/py.typed)
foreach(module IN LISTS modules)
  cmake_path(GET module FILENAME name)
  file(CREATE_LINK ${module} ${package}/${name} SYMBOLIC)
endforeach()

# The command. Where there is MPI, it has a twin that links it, and to which it hands over under
# mpirun.

file(GLOB cli_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/cli/*.cpp)
add_library(moonlet_commands OBJECT ${cli_sources})
target_include_directories(moonlet_commands PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(moonlet_commands PUBLIC moonlet moonlet_options moonlet_text CLI11::CLI11)
moonlet_set_tier(moonlet_commands COLD)

add_executable(moonlet_cli cli/ranks/hand_over.cpp)
set_target_properties(moonlet_cli PROPERTIES OUTPUT_NAME moonlet)
target_link_libraries(moonlet_cli PRIVATE moonlet_commands)
install(TARGETS moonlet_cli)

if(MOONLET_MPI AND CMAKE_SYSTEM_NAME STREQUAL "Linux" AND NOT SKBUILD)
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI 3 COMPONENTS CXX QUIET)
endif()
if(MPI_FOUND)
  add_executable(moonlet_cli_mpi cli/ranks/mpi.cpp)
  set_target_properties(moonlet_cli_mpi PROPERTIES OUTPUT_NAME moonlet-mpi
                                                   INSTALL_RPATH_USE_LINK_PATH ON)
  target_link_libraries(moonlet_cli_mpi PRIVATE moonlet_commands MPI::MPI_CXX)
  add_dependencies(moonlet_cli moonlet_cli_mpi)
  install(TARGETS moonlet_cli_mpi)
else()
  file(REMOVE ${PROJECT_BINARY_DIR}/moonlet-mpi)  # An earlier one would go stale.
endif()

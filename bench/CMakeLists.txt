# Moonlet's side of the benchmarks. `./run bench` builds these when it needs them.

add_executable(speed_driver EXCLUDE_FROM_ALL speed/native/moonlet.cpp)
target_link_libraries(speed_driver PRIVATE moonlet_train)
add_executable(features_driver EXCLUDE_FROM_ALL features/driver.cpp)
target_link_libraries(features_driver PRIVATE moonlet_train)

if(TARGET moonlet_table)
  add_executable(export_driver EXCLUDE_FROM_ALL speed/native/export.cpp)
  target_link_libraries(export_driver PRIVATE moonlet_formats)
  add_executable(reading_driver EXCLUDE_FROM_ALL reading/driver.cpp)
  target_link_libraries(reading_driver PRIVATE moonlet_table)
endif()

if(MPI_FOUND)
  add_executable(cluster_driver EXCLUDE_FROM_ALL cluster/driver.cpp)
  target_link_libraries(cluster_driver PRIVATE moonlet_train MPI::MPI_CXX)
endif()

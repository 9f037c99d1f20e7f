# Moonlet's side of the benchmarks. `./run bench` builds these when it needs them.

add_executable(speed_driver EXCLUDE_FROM_ALL speed/native/moonlet.cpp)
target_link_libraries(speed_driver PRIVATE moonlet_train)

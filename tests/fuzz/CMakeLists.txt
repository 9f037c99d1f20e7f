# Each NAME_fuzzer.cpp is a libFuzzer program, which starts from the files in seeds/NAME.

function(moonlet_add_fuzzer name library)
  add_executable(${name}_fuzzer ${name}_fuzzer.cpp)
  target_include_directories(${name}_fuzzer PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name}_fuzzer PRIVATE ${library})
  target_link_options(${name}_fuzzer PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzzers ${name}_fuzzer)
endfunction()

add_custom_target(fuzzers)
moonlet_add_fuzzer(csv moonlet_table)
moonlet_add_fuzzer(array moonlet_table)
moonlet_add_fuzzer(model moonlet_model)
moonlet_add_fuzzer(weights "moonlet_nn;ZLIB::ZLIB")
moonlet_add_fuzzer(import moonlet_formats)

# One GoogleTest program for each folder: tests/FOLDER/*.cpp make the target FOLDER_tests.

find_package(GTest CONFIG QUIET)
if(NOT GTest_FOUND)
  moonlet_fetch(googletest google/googletest v1.15.2 INSTALL_GTEST=OFF)
endif()
find_package(rapidcheck CONFIG QUIET)
if(NOT rapidcheck_FOUND)
  moonlet_fetch(rapidcheck emil-e/rapidcheck ff6af6fc683159deb51c543b065eba14dfcf329b)
endif()

add_library(moonlet_testing INTERFACE)
target_include_directories(moonlet_testing INTERFACE ${PROJECT_SOURCE_DIR})
target_link_libraries(moonlet_testing INTERFACE moonlet_options GTest::gmock_main rapidcheck)
target_compile_options(moonlet_testing INTERFACE ${MOONLET_COLD_FLAGS})
if(MOONLET_PORTABLE)
  target_compile_options(moonlet_testing INTERFACE -fno-rtti -DRC_DONT_USE_RTTI)
endif()

# A program, since a precompiled header suits only code that is compiled just as it was.
add_executable(moonlet_test_headers EXCLUDE_FROM_ALL ${PROJECT_BINARY_DIR}/empty.cpp)
target_link_libraries(moonlet_test_headers PRIVATE moonlet_testing)
target_precompile_headers(moonlet_test_headers PRIVATE
  ${MOONLET_STANDARD_HEADERS} <gmock/gmock.h> <gtest/gtest.h>)

# The further arguments are environment variables.
function(moonlet_run_tests name target)
  # Tests name their files, such as tests/model/data/..., from the root of the checkout.
  add_test(NAME ${name} COMMAND ${target} --gtest_brief=1 WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1;${ARGN}" TIMEOUT 1800)
endfunction()

function(moonlet_add_tests folder library)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  if(NOT sources)
    return()
  endif()
  set(target ${folder}_tests)
  add_executable(${target} ${sources})
  target_link_libraries(${target} PRIVATE ${library} ${ARGN} moonlet_testing)
  target_precompile_headers(${target} REUSE_FROM moonlet_test_headers)
  moonlet_compile_in_batches(${target})
  if(NOT folder STREQUAL "model")
    moonlet_run_tests(${folder} ${target})
    return()
  endif()
  # These train many models, which takes minutes under a sanitizer, so they run in shards.
  foreach(shard RANGE 7)
    moonlet_run_tests(${folder}/${shard} ${target} GTEST_TOTAL_SHARDS=8 GTEST_SHARD_INDEX=${shard})
  endforeach()
endfunction()

foreach(folder base kernels nn train)
  moonlet_add_tests(${folder} moonlet_${folder})
endforeach()

if(MOONLET_CORE_ONLY)
  return()
endif()

foreach(folder solvers io table formats report)
  moonlet_add_tests(${folder} moonlet_${folder})
endforeach()
foreach(folder graph columns tasks model assess fit)
  moonlet_add_tests(${folder} moonlet_model)
endforeach()

moonlet_add_tests(cli moonlet_options moonlet_text moonlet)
if(TARGET cli_tests)
  add_dependencies(cli_tests moonlet_cli)
  target_compile_definitions(cli_tests PRIVATE MOONLET_COMMAND="$<TARGET_FILE:moonlet_cli>")
endif()

# The stage `cluster` starts this under mpirun.
if(MPI_FOUND)
  add_executable(mpi_tests EXCLUDE_FROM_ALL cluster/mpi_test.cpp train/ranks_test.cpp)
  target_include_directories(mpi_tests PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_definitions(mpi_tests PRIVATE MOONLET_TEST_ON_MPI)
  target_link_libraries(mpi_tests PRIVATE moonlet_train MPI::MPI_CXX GTest::gmock)
endif()

file(GLOB examples CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/examples/*.cpp)
foreach(source IN LISTS examples)
  cmake_path(GET source STEM name)
  add_executable(example_${name} ${source})
  target_link_libraries(example_${name} PRIVATE moonlet moonlet_options)
  add_test(NAME example_${name} COMMAND example_${name})
endforeach()

# The library. Each folder of src/moonlet is a target of its own, so that its tests build only what
# they need; `moonlet` holds the objects of them all.

add_library(moonlet)
add_library(moonlet::moonlet ALIAS moonlet)
set_target_properties(moonlet PROPERTIES LINKER_LANGUAGE CXX VERSION ${PROJECT_VERSION})
target_compile_features(moonlet PUBLIC cxx_std_20)
target_include_directories(moonlet PUBLIC
  "$<BUILD_INTERFACE:${MOONLET_INCLUDE_DIRS}>" $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)

# Defines moonlet_NAME from the sources in src/moonlet/NAME, or from those that match GLOB and not
# the regular expression EXCEPT. tiers.cmake explains TIER.
function(moonlet_add_folder name tier)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" EXCEPT "GLOB;USES")
  set(root ${PROJECT_SOURCE_DIR}/src/moonlet)
  if(arg_GLOB)
    list(TRANSFORM arg_GLOB PREPEND ${root}/)
    file(GLOB sources CONFIGURE_DEPENDS ${arg_GLOB})
  else()
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${root}/${name}/*.cpp)
  endif()
  if(arg_EXCEPT)
    list(FILTER sources EXCLUDE REGEX ${arg_EXCEPT})
  endif()
  set(target moonlet_${name})
  if(NOT sources)
    add_library(${target} INTERFACE)
    target_link_libraries(${target} INTERFACE moonlet_options ${arg_USES})
    return()
  endif()
  add_library(${target} STATIC EXCLUDE_FROM_ALL ${sources})
  target_link_libraries(${target} PUBLIC moonlet_options ${arg_USES})
  moonlet_set_tier(${target} ${tier})
  if(MOONLET_PORTABLE)
    target_compile_options(${target} INTERFACE -fno-rtti)
  endif()
  target_sources(moonlet PRIVATE $<TARGET_OBJECTS:${target}>)
endfunction()

if(MOONLET_PORTABLE)
  # A user's subclass of Layer would otherwise refer to type information that the library lacks.
  target_compile_options(moonlet PUBLIC $<$<COMPILE_LANGUAGE:CXX>:-fno-rtti>)
  set(side portable)
  set(machine portable)
else()
  set(side simd)
  set(machine host)
  set(threads Threads::Threads)
  set(highway hwy::hwy)
endif()

moonlet_add_folder(base HOT)
# The table reader needs a few of the kernels, but not the rest, which are slow to compile.
moonlet_add_folder(runtime HOT
  GLOB kernels/${side}/target.cpp kernels/${side}/thread_*.cpp
       kernels/${side}/delimiters.cpp kernels/${side}/decimals.cpp
  USES moonlet_base ${threads} ${highway})
moonlet_add_folder(kernels HOT GLOB kernels/*.cpp kernels/${side}/*.cpp
                   EXCEPT "/(thread_[^/]*|target.cpp|delimiters.cpp|decimals.cpp)$" USES moonlet_runtime)
moonlet_add_folder(nn HOT GLOB nn/*.cpp nn/${machine}/*.cpp USES moonlet_kernels)
moonlet_add_folder(train HOT GLOB train/*.cpp train/${machine}/*.cpp USES moonlet_nn)

if(NOT MOONLET_CORE_ONLY)
  moonlet_add_folder(solvers HOT GLOB train/solvers/*.cpp USES moonlet_train)
  moonlet_add_folder(io READER USES moonlet_train moonlet_text utf8proc::utf8proc ZLIB::ZLIB)
  moonlet_add_folder(table READER USES moonlet_io FastFloat::fast_float date::date)
  moonlet_add_folder(model MODEL USES moonlet_table
    GLOB graph/*.cpp columns/*.cpp columns/*/*.cpp tasks/*.cpp tasks/*/*.cpp model/*.cpp
         assess/*.cpp fit/*.cpp fit/*/*.cpp)
  moonlet_add_folder(formats COLD USES moonlet_model moonlet_protozero)
  moonlet_add_folder(report COLD USES moonlet_model)
  moonlet_add_page(${PROJECT_SOURCE_DIR}/src/moonlet/report/page/report.html
                   ${PROJECT_BINARY_DIR}/pages/report_page.inc)
  target_sources(moonlet_report PRIVATE ${PROJECT_BINARY_DIR}/pages/report_page.inc)
  target_include_directories(moonlet_report PRIVATE ${PROJECT_BINARY_DIR}/pages)
endif()

foreach(library IN LISTS MOONLET_LINKED_LIBRARIES)
  get_target_property(installed ${library} IMPORTED)
  if(installed)
    target_link_libraries(moonlet PRIVATE ${library})
    list(APPEND MOONLET_FOUND_LIBRARIES ${library})
  else()
    # A fetched library is not installed beside ours, so ours carries its code.
    get_target_property(fetched ${library} ALIASED_TARGET)
    target_sources(moonlet PRIVATE $<TARGET_OBJECTS:${fetched}>)
  endif()
endforeach()

if(APPLE AND NOT MOONLET_CORE_ONLY)
  # Elsewhere iconv is part of the C library.
  target_link_libraries(moonlet_io PUBLIC iconv)
  target_link_libraries(moonlet PRIVATE iconv)
endif()

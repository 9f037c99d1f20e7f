# The installed library, its headers, the files that find them, and the manual.

include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/moonlet)

install(TARGETS moonlet EXPORT moonlet-targets)

# The headers that the manual shows. What they include goes with them, and the rest stay behind.
set(public_headers moonlet.hpp base/config.hpp)
if(NOT MOONLET_PORTABLE)
  list(APPEND public_headers mpi/mpi_ranks.hpp)
endif()
if(NOT MOONLET_CORE_ONLY)
  list(APPEND public_headers
    model.hpp formats/export.hpp formats/import.hpp formats/checkpoint/load.hpp report/report.hpp)
endif()
configure_file(cmake/install_headers.cmake.in install_headers.cmake @ONLY)
install(SCRIPT ${PROJECT_BINARY_DIR}/install_headers.cmake)
install(DIRECTORY ${PROJECT_BINARY_DIR}/include/moonlet TYPE INCLUDE)

install(EXPORT moonlet-targets NAMESPACE moonlet:: DESTINATION ${package_dir})

configure_file(cmake/moonlet-config.cmake.in moonlet-config.cmake @ONLY)
write_basic_package_version_file(moonlet-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/moonlet-config.cmake
              ${PROJECT_BINARY_DIR}/moonlet-config-version.cmake
              cmake/find_plain_library.cmake
        DESTINATION ${package_dir})

# For builds without CMake. The library is static, so its users link what it links.
set(pc_libraries "")
foreach(library IN LISTS MOONLET_FOUND_LIBRARIES)
  get_target_property(type ${library} TYPE)
  if(NOT type STREQUAL "INTERFACE_LIBRARY")
    string(APPEND pc_libraries " $<TARGET_LINKER_FILE:${library}>")
  endif()
endforeach()
file(RELATIVE_PATH pc_includes ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
if(NOT MOONLET_PORTABLE)
  configure_file(cmake/moonlet.pc.in moonlet.pc.in @ONLY)
  set(pc_file ${PROJECT_BINARY_DIR}/moonlet-$<CONFIG>.pc)
  file(GENERATE OUTPUT ${pc_file} INPUT ${PROJECT_BINARY_DIR}/moonlet.pc.in)
  install(FILES ${pc_file} DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig RENAME moonlet.pc)
endif()

install(FILES LICENSE NOTICES README.md CHANGELOG.md TYPE DOC)
install(DIRECTORY docs examples TYPE DOC OPTIONAL PATTERN __pycache__ EXCLUDE)

# The command writes its own man page and completions, so it has to run here.
if(TARGET moonlet_cli AND NOT CMAKE_CROSSCOMPILING)
  function(moonlet_install_generated form name folder)
    set(file ${PROJECT_BINARY_DIR}/${name})
    set(command "[[$<TARGET_FILE:moonlet_cli>]] generate ${form} -o [[${file}]]")
    install(CODE "execute_process(COMMAND ${command} COMMAND_ERROR_IS_FATAL ANY)")
    install(FILES ${file} DESTINATION ${folder})
  endfunction()
  moonlet_install_generated(man moonlet.1 ${CMAKE_INSTALL_MANDIR}/man1)
  moonlet_install_generated(bash moonlet.bash ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
  moonlet_install_generated(zsh _moonlet ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
  moonlet_install_generated(fish moonlet.fish ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)
endif()

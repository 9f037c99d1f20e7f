# The installed library, its headers, and the files behind find_package(moonlet).

include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/moonlet)

install(TARGETS moonlet EXPORT moonlet-targets)
# Headers that serve only the library's own sources stay behind.
install(DIRECTORY src/moonlet TYPE INCLUDE FILES_MATCHING PATTERN *.hpp
        REGEX "/(simd|portable|c_api|each_target.hpp|[a-z_]*-inl.hpp)$" EXCLUDE)
install(EXPORT moonlet-targets NAMESPACE moonlet:: DESTINATION ${package_dir})

configure_file(cmake/moonlet-config.cmake.in moonlet-config.cmake @ONLY)
write_basic_package_version_file(moonlet-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/moonlet-config.cmake
              ${PROJECT_BINARY_DIR}/moonlet-config-version.cmake
              cmake/find_plain_library.cmake
        DESTINATION ${package_dir})
install(FILES LICENSE TYPE DOC)

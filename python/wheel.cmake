# What a wheel holds beside the Python files: the component `python`.

install(TARGETS moonlet_python LIBRARY DESTINATION moonlet COMPONENT python)
# The command is the program itself, so that it starts without Python.
install(TARGETS moonlet_cli RUNTIME DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)

# Debian has Highway and fmt only as shared libraries. The module and the command each get a copy,
# since the way from one's folder to the other's depends on the installer.
foreach(library hwy::hwy fmt::fmt)
  get_target_property(type ${library} TYPE)
  if(type STREQUAL "SHARED_LIBRARY" AND CMAKE_SYSTEM_NAME STREQUAL "Linux")
    foreach(folder moonlet ${SKBUILD_DATA_DIR})
      install(FILES $<TARGET_FILE:${library}> DESTINATION ${folder}/lib/moonlet
              RENAME $<TARGET_SONAME_FILE_NAME:${library}> COMPONENT python)
    endforeach()
    set_target_properties(moonlet_python PROPERTIES INSTALL_RPATH $ORIGIN/lib/moonlet)
    set_target_properties(moonlet_cli PROPERTIES INSTALL_RPATH $ORIGIN/../lib/moonlet)
  endif()
endforeach()

# What `cmake --install`, the .deb, the wheel and the archive hold. The component `program` is in all
# of them. The wheel's own part is in python/.
if(SKBUILD)
  set(CMAKE_INSTALL_LIBDIR lib)
endif()
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

file(RELATIVE_PATH to_library ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(tilewright PROPERTIES EXPORT_NAME program INSTALL_RPATH $ORIGIN/${to_library})
install(TARGETS tilewright tilewright_shared EXPORT TilewrightTargets
        RUNTIME COMPONENT program LIBRARY COMPONENT program NAMELINK_SKIP
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS tilewright_worker DESTINATION ${CMAKE_INSTALL_LIBDIR} COMPONENT program)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Tilewright)
set(manual ${CMAKE_INSTALL_DATAROOTDIR}/doc/tilewright)
write_basic_package_version_file(TilewrightConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/TilewrightAddLibrary.cmake ${PROJECT_BINARY_DIR}/TilewrightConfigVersion.cmake
        DESTINATION ${package_folder} COMPONENT archive)
install(FILES README.md DESTINATION ${manual} COMPONENT archive)
install(DIRECTORY docs examples DESTINATION ${manual} USE_SOURCE_PERMISSIONS COMPONENT archive)

if(TILEWRIGHT_PORTABLE)
  include(packaging/install.cmake)
endif()
if(SKBUILD)
  return()
endif()

install(TARGETS tilewright_shared LIBRARY NAMELINK_ONLY)
install(CODE "set(SOURCE [[${PROJECT_SOURCE_DIR}]])
              set(OUTPUT [[${PROJECT_BINARY_DIR}/include/tilewright]])")
install(SCRIPT cmake/gather_headers.cmake)
install(DIRECTORY ${PROJECT_BINARY_DIR}/include/tilewright TYPE INCLUDE)

install(EXPORT TilewrightTargets NAMESPACE Tilewright:: DESTINATION ${package_folder})
install(FILES cmake/TilewrightConfig.cmake DESTINATION ${package_folder})

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_NAME tilewright)
  set(CPACK_PACKAGE_CONTACT "The Tilewright project")
  set(CPACK_PACKAGE_DESCRIPTION
    "Compiles an ONNX model, a TensorFlow frozen graph or a kernel file into a\ntuned, stand-alone library with a C header.")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS libfmt-dev)
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
  include(CPack)
endif()

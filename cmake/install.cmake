# What `cmake --install` and the .deb hold. The wheel's part is in python/.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# One shared library holds all the folders, so that a user needs none of their dependencies' headers.
set(folders runtime ir te schedules codegen autotune graph frontends driver)
list(TRANSFORM folders PREPEND tilewright_)
list(TRANSFORM folders REPLACE "(.+)" "$<TARGET_OBJECTS:\\1>" OUTPUT_VARIABLE objects)
add_library(tilewright_shared SHARED ${objects})
target_link_libraries(tilewright_shared PUBLIC fmt::fmt PRIVATE tilewright_driver)
target_link_options(tilewright_shared PRIVATE LINKER:--exclude-libs,ALL)
target_compile_features(tilewright_shared INTERFACE cxx_std_20)
set_target_properties(tilewright_shared PROPERTIES OUTPUT_NAME tilewright EXPORT_NAME tilewright
  # Releases keep the source interface, not the binary one.
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION})
set_target_properties(tilewright PROPERTIES EXPORT_NAME program)
install(TARGETS tilewright tilewright_shared EXPORT TilewrightTargets
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})

install(CODE "set(SOURCE [[${PROJECT_SOURCE_DIR}]])
              set(OUTPUT [[${PROJECT_BINARY_DIR}/include/tilewright]])")
install(SCRIPT cmake/gather_headers.cmake)
install(DIRECTORY ${PROJECT_BINARY_DIR}/include/tilewright TYPE INCLUDE)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Tilewright)
write_basic_package_version_file(TilewrightConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(EXPORT TilewrightTargets NAMESPACE Tilewright:: DESTINATION ${package_folder})
install(FILES cmake/TilewrightConfig.cmake cmake/TilewrightAddLibrary.cmake
              ${PROJECT_BINARY_DIR}/TilewrightConfigVersion.cmake DESTINATION ${package_folder})

set(manual ${CMAKE_INSTALL_DATAROOTDIR}/doc/tilewright)
install(FILES README.md DESTINATION ${manual})
install(DIRECTORY docs examples DESTINATION ${manual} USE_SOURCE_PERMISSIONS)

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

execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_DIR OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

set_directory_properties(PROPERTIES COMPILE_OPTIONS "") # Our warnings are not for nanobind's code.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
nanobind_add_module(tilewright_python
  NB_STATIC STABLE_ABI NB_SUPPRESS_WARNINGS NB_DOMAIN tilewright ${sources})
get_directory_property(warnings DIRECTORY ${PROJECT_SOURCE_DIR} COMPILE_OPTIONS)
target_compile_options(tilewright_python PRIVATE ${warnings})
target_link_libraries(tilewright_python PRIVATE tilewright_shared Threads::Threads)
target_link_options(tilewright_python PRIVATE LINKER:--exclude-libs,ALL)

# With build/python on PYTHONPATH, the package works without being installed.
set(package ${CMAKE_CURRENT_BINARY_DIR}/tilewright)
set_target_properties(tilewright_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})
file(MAKE_DIRECTORY ${package})
file(GLOB parts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/tilewright tilewright/*)
foreach(part ${parts})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/tilewright/${part} ${package}/${part} SYMBOLIC)
endforeach()

if(SKBUILD)
  set_target_properties(tilewright_python PROPERTIES INSTALL_RPATH $ORIGIN/lib)
  install(TARGETS tilewright_python DESTINATION . COMPONENT python)
  install(FILES _tilewright_command.py DESTINATION ${SKBUILD_PLATLIB_DIR} COMPONENT python)
endif()

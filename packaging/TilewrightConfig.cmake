# Gives the target Tilewright::program, and tilewright_add_library(). The archive has no C++ interface.
if(NOT TARGET Tilewright::program)
  add_executable(Tilewright::program IMPORTED)
  set_target_properties(Tilewright::program PROPERTIES
    IMPORTED_LOCATION ${CMAKE_CURRENT_LIST_DIR}/../../../bin/tilewright)
endif()
include(${CMAKE_CURRENT_LIST_DIR}/TilewrightAddLibrary.cmake)

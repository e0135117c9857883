# Gives the targets Tilewright::tilewright and Tilewright::program, and tilewright_add_library().
include(CMakeFindDependencyMacro)
find_dependency(fmt)
include(${CMAKE_CURRENT_LIST_DIR}/TilewrightTargets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/TilewrightAddLibrary.cmake)

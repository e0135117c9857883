# tilewright_folder(NAME [USES targets...] [PRIVATE targets...])
# Makes the library tilewright_NAME from every .cpp file under the current folder.
function(tilewright_folder name)
  cmake_parse_arguments(ARG "" "" "USES;PRIVATE" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_library(tilewright_${name} STATIC ${sources})
  target_include_directories(tilewright_${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(tilewright_${name} PUBLIC ${ARG_USES} PRIVATE ${ARG_PRIVATE})
endfunction()

# tilewright_folder(NAME [USES targets...] [PRIVATE targets...] [EXCEPT subfolder])
# Makes the library tilewright_NAME from every .cpp file under the current folder.
function(tilewright_folder name)
  cmake_parse_arguments(ARG "" "EXCEPT" "USES;PRIVATE" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  if(ARG_EXCEPT)
    file(GLOB_RECURSE others ${ARG_EXCEPT}/*.cpp)
    list(REMOVE_ITEM sources ${others})
  endif()
  add_library(tilewright_${name} STATIC ${sources})
  target_include_directories(tilewright_${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(tilewright_${name} PUBLIC ${ARG_USES} PRIVATE ${ARG_PRIVATE})
endfunction()

# embed_file(TARGET SYMBOL FILE)
# Gives TARGET the bytes of FILE as the C constants SYMBOL and SYMBOL_size.
function(embed_file target symbol file)
  set(script ${PROJECT_SOURCE_DIR}/cmake/embed_file.cmake)
  add_custom_command(OUTPUT ${symbol}.c
    COMMAND ${CMAKE_COMMAND} -DINPUT=${file} -DOUTPUT=${symbol}.c -DSYMBOL=${symbol} -P ${script}
    DEPENDS ${file} ${script} VERBATIM)
  target_sources(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${symbol}.c)
endfunction()

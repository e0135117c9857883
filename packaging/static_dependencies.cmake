# What the targets of cmake/dependencies.cmake mean in a portable build.
set(libraries ${LLVM_LIBRARY_DIR})
link_directories(${libraries})

# LLD starts every back end that LLVM was built with. Empty functions keep the others out.
set(others ${LLVM_TARGETS_TO_BUILD})
list(REMOVE_ITEM others AArch64 NVPTX X86)
set(stubs "")
foreach(back_end ${others})
  foreach(part TargetInfo Target TargetMC AsmPrinter AsmParser)
    string(APPEND stubs "void LLVMInitialize${back_end}${part}(void) {}\n")
  endforeach()
endforeach()
file(CONFIGURE OUTPUT other_back_ends.c CONTENT "${stubs}")
add_library(tilewright_other_back_ends STATIC ${PROJECT_BINARY_DIR}/other_back_ends.c)

file(GLOB archives ${libraries}/libLLVM*.a)
list(JOIN others "|" pattern)
list(FILTER archives EXCLUDE REGEX "/libLLVM(${pattern})(Info|Desc|Utils|CodeGen|AsmParser|Analysis)")
target_link_libraries(tilewright_llvm INTERFACE ${archives} tilewright_other_back_ends
  ${libraries}/libz.a ${libraries}/libzstd.a rt Threads::Threads ${CMAKE_DL_LIBS})
target_link_libraries(tilewright_lld INTERFACE ${libraries}/liblldELF.a ${libraries}/liblldCommon.a)
target_link_libraries(tilewright_xgboost INTERFACE ${libraries}/libxgboost.a ${libraries}/libdmlc.a)
target_link_libraries(tilewright_protobuf INTERFACE ${libraries}/libprotobuf.a)
target_link_libraries(tilewright_fmt INTERFACE ${libraries}/libfmt.a)
foreach(library fmt protobuf)
  target_include_directories(tilewright_${library} INTERFACE ${libraries}/../include)
endforeach()

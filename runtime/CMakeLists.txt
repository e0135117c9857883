# The runtime is built natively, for kernels and models that run inside the compiler.
# codegen/ builds the same sources to bitcode, for the libraries that the compiler writes.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX /portable/[^/]*$)
add_library(tilewright_runtime STATIC ${sources})
set_target_properties(tilewright_runtime PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
target_compile_options(tilewright_runtime PRIVATE -pedantic)
target_include_directories(tilewright_runtime PUBLIC ${PROJECT_SOURCE_DIR})
# By file name: only GCC's own folder has the unversioned link, and any compiler may be in use.
target_link_libraries(tilewright_runtime PUBLIC -l:libgomp.so.1 ${CMAKE_DL_LIBS})

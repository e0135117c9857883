# Halide's own CMake files look for its LLVM, and would replace ours in the cache.
find_path(TILEWRIGHT_HALIDE_INCLUDE Halide.h PATH_SUFFIXES halide14 REQUIRED)
find_library(TILEWRIGHT_HALIDE_LIBRARY NAMES Halide14 Halide REQUIRED)
find_library(TILEWRIGHT_HALIDE_ADAMS autoschedule_adams2019 PATH_SUFFIXES halide14 REQUIRED)
cmake_path(GET TILEWRIGHT_HALIDE_ADAMS PARENT_PATH plugins)

tilewright_folder(halide USES tilewright_codegen ${TILEWRIGHT_HALIDE_LIBRARY})
target_include_directories(tilewright_halide SYSTEM PUBLIC ${TILEWRIGHT_HALIDE_INCLUDE})
target_compile_definitions(tilewright_halide PRIVATE TILEWRIGHT_HALIDE_PLUGINS="${plugins}")
target_compile_options(tilewright_halide PRIVATE -O0) # Halide.h is slow, and nothing here is hot.

find_package(benchmark REQUIRED)
# oneDNN's own CMake files ask for OpenCL's, which a CPU build has no use for.
find_library(DNNL_LIBRARY dnnl REQUIRED)
find_path(DNNL_INCLUDE_DIR dnnl.hpp REQUIRED)

add_library(bench_support STATIC peak.cpp race.cpp)
target_link_libraries(bench_support PUBLIC tilewright_autotune benchmark::benchmark)
set_source_files_properties(peak.cpp PROPERTIES COMPILE_OPTIONS "-march=native;-ffp-contract=fast")

add_executable(conv_bench conv_bench.cpp)
target_link_libraries(conv_bench PRIVATE bench_support ${DNNL_LIBRARY})
# Searched last, since a conda environment has its own copies of other headers too.
target_compile_options(conv_bench PRIVATE -idirafter${DNNL_INCLUDE_DIR})

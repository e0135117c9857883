find_package(benchmark REQUIRED)

# oneDNN's own CMake files ask for OpenCL's, which a CPU build has no use for.
set(TILEWRIGHT_ONEDNN /usr CACHE PATH "Where oneDNN is installed")
find_library(onednn dnnl HINTS ${TILEWRIGHT_ONEDNN}/lib NO_CACHE REQUIRED)

add_library(bench_support STATIC peak.cpp race.cpp)
target_link_libraries(bench_support PUBLIC tilewright_autotune benchmark::benchmark)
set_source_files_properties(peak.cpp PROPERTIES COMPILE_OPTIONS "-march=native;-ffp-contract=fast")

add_executable(conv_bench conv_bench.cpp)
target_link_libraries(conv_bench PRIVATE bench_support ${onednn})
target_include_directories(conv_bench SYSTEM PRIVATE ${TILEWRIGHT_ONEDNN}/include)

find_package(benchmark REQUIRED)

# oneDNN's own CMake files ask for OpenCL's, which a CPU build has no use for.
set(TILEWRIGHT_ONEDNN /usr CACHE PATH "Where oneDNN is installed")
find_library(onednn dnnl HINTS ${TILEWRIGHT_ONEDNN}/lib NO_CACHE REQUIRED)

add_library(bench_support STATIC bursts.cpp entries.cpp race.cpp)
target_link_libraries(bench_support PUBLIC tilewright_driver benchmark::benchmark)
set_source_files_properties(entries.cpp PROPERTIES
  COMPILE_DEFINITIONS TILEWRIGHT_KERNELS="${CMAKE_CURRENT_SOURCE_DIR}/kernels")

foreach(suite conv conv_gradient matmul take)
  add_executable(${suite}_bench ${suite}_bench.cpp)
  target_link_libraries(${suite}_bench PRIVATE bench_support ${onednn})
  target_include_directories(${suite}_bench SYSTEM PRIVATE ${TILEWRIGHT_ONEDNN}/include)
endforeach()

add_executable(tuning_bench tuning_bench.cpp)
target_link_libraries(tuning_bench PRIVATE bench_support)

if(TILEWRIGHT_HALIDE)
  add_executable(halide_bench halide_bench.cpp)
  target_link_libraries(halide_bench PRIVATE bench_support tilewright_halide)
endif()

# A stand-in for NVIDIA's driver, which executes PTX on the CPU. It uses nothing of the compiler's.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(cuda_simulator SHARED ${sources})
set_target_properties(cuda_simulator PROPERTIES
  OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/simulator
  CXX_VISIBILITY_PRESET hidden)
target_include_directories(cuda_simulator PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(cuda_simulator PRIVATE -march=native -ffp-contract=off)

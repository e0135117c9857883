find_package(GTest REQUIRED)
include(GoogleTest)
find_package(ONNX REQUIRED)
if(NOT TARGET ONNX::onnx) # Debian's release has no namespace.
  add_library(ONNX::onnx ALIAS onnx)
  add_library(ONNX::onnx_proto ALIAS onnx_proto)
endif()

add_subdirectory(simulator)

if(TILEWRIGHT_PYTHON)
  add_subdirectory(python)
endif()

if(TILEWRIGHT_HALIDE)
  set(optional_folders halide)
endif()

# Parsing these headers is most of the work of building a test. The product's own files spend their
# time in the optimiser, and gain little from a precompiled header.
set(headers <gmock/gmock.h> <fmt/format.h> <algorithm> <filesystem> <fstream> <functional> <map>
  <random> <ranges> <set> <span> <unordered_map> <unordered_set> <variant>)
file(CONFIGURE OUTPUT test_headers.cpp CONTENT "")
add_library(test_headers OBJECT ${CMAKE_CURRENT_BINARY_DIR}/test_headers.cpp)
target_link_libraries(test_headers PRIVATE GTest::gmock fmt::fmt)
target_compile_options(test_headers PRIVATE -O0 -fPIE)
target_precompile_headers(test_headers PRIVATE ${headers})
# The precompiled file names its own folder, so it is not cached. For the files that use it, ccache
# hashes this summary in its place, and so checkouts share their objects.
set_target_properties(test_headers PROPERTIES CXX_COMPILER_LAUNCHER "" POSITION_INDEPENDENT_CODE OFF)
file(CONFIGURE OUTPUT CMakeFiles/test_headers.dir/cmake_pch.hxx.pch.sum
  CONTENT "${CMAKE_CXX_COMPILER_VERSION} ${GTest_VERSION} ${fmt_VERSION}")

# tests/FOLDER/*.cpp make the program FOLDER_tests, linked with the library of that folder.
foreach(folder ir te schedules codegen autotune graph frontends driver cli cuda ${optional_folders})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  if(NOT sources)
    continue()
  endif()
  add_executable(${folder}_tests ${sources})
  target_link_libraries(${folder}_tests PRIVATE GTest::gmock GTest::gtest_main)
  target_compile_options(${folder}_tests PRIVATE -O0) # Halves the time to build them.
  target_precompile_headers(${folder}_tests REUSE_FROM test_headers)
  target_compile_definitions(${folder}_tests PRIVATE TILEWRIGHT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  if(TARGET tilewright_${folder})
    target_link_libraries(${folder}_tests PRIVATE tilewright_${folder})
  endif()
  include(${folder}/needs.cmake OPTIONAL)
  gtest_discover_tests(${folder}_tests DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 600
    ENVIRONMENT TILEWRIGHT_STRICT=1)
endforeach()

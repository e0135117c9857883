cmake_minimum_required(VERSION 3.25)
project(Tilewright VERSION 0.1.0
  DESCRIPTION "A tensor-expression compiler with an autotuner" LANGUAGES NONE)

option(TILEWRIGHT_TESTS "Build the tests" ON)
option(TILEWRIGHT_BENCHMARKS "Build bench/, which needs Google Benchmark and oneDNN" OFF)
option(TILEWRIGHT_HALIDE "Build the export to Halide, with its tests and benchmark" OFF)
option(TILEWRIGHT_PYTHON "Build the Python package, which needs nanobind" OFF)
option(TILEWRIGHT_FUZZERS "Build tests/fuzz/, and everything with ASan and UBSan" OFF)
option(TILEWRIGHT_WERROR "Treat warnings as errors" OFF)
option(TILEWRIGHT_PORTABLE "Link everything but libc in, as packaging/build-portable does" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
include(cmake/dependencies.cmake)
set(CMAKE_CXX_FLAGS_RELEASE "-O2")

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # The last two settings let it cache the tests, which use a precompiled header.
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CMAKE_COMMAND} -E env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR}
    CCACHE_SLOPPINESS=pch_defines,time_macros CCACHE_PCH_EXTSUM=1 ${CCACHE})
endif()

add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers)
if(TILEWRIGHT_WERROR)
  add_compile_options(-Werror)
endif()

if(TILEWRIGHT_FUZZERS)
  add_compile_options(-fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()

# LLVM's folder has a libgomp.so.1 that is really its own OpenMP runtime. Kept out of the programs'
# search path, it lets them time kernels on the runtime that a compiled library gets.
if(EXISTS /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}/libLLVM.so.22.1)
  list(APPEND CMAKE_PLATFORM_IMPLICIT_LINK_DIRECTORIES /usr/lib/llvm-22/lib)
endif()

include(cmake/folders.cmake)

# A folder may use only those before it; docs/architecture.md has the exact table.
foreach(folder runtime ir te schedules codegen autotune graph frontends driver api)
  add_subdirectory(${folder})
endforeach()
include(cmake/shared_library.cmake)
add_subdirectory(cli)

add_executable(Tilewright::program ALIAS tilewright)
include(cmake/TilewrightAddLibrary.cmake)

if(TILEWRIGHT_PYTHON)
  add_subdirectory(python)
endif()
include(cmake/install.cmake)
if(TILEWRIGHT_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(examples)
endif()
if(TILEWRIGHT_FUZZERS)
  add_subdirectory(tests/fuzz)
endif()
if(TILEWRIGHT_BENCHMARKS)
  add_subdirectory(bench)
endif()

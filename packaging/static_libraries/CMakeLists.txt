# The static libraries that conda-forge lacks. SOURCES holds XGBoost and protobuf, unpacked.
cmake_minimum_required(VERSION 3.25)
project(StaticLibraries LANGUAGES C CXX)
add_compile_options(-O2 -DNDEBUG -w)

set(BUILD_STATIC_LIB ON CACHE BOOL "")
set(USE_OPENMP OFF CACHE BOOL "") # The cost model trains on one thread.
set(KEEP_BUILD_ARTIFACTS_IN_BINARY_DIR ON CACHE BOOL "")
add_subdirectory(${SOURCES}/xgboost/cpp_src xgboost)

# This is the last series of protobuf that does not need Abseil.
set(protobuf ${SOURCES}/grpcio-tools/third_party/protobuf/src)
file(GLOB sources ${protobuf}/google/protobuf/*.cc ${protobuf}/google/protobuf/io/*.cc
                  ${protobuf}/google/protobuf/stubs/*.cc)
list(FILTER sources EXCLUDE REGEX "test[^/]*$")
add_library(protobuf STATIC ${sources})
target_include_directories(protobuf PRIVATE ${protobuf})

add_library(fmt STATIC fmt.cpp)
target_compile_features(fmt PRIVATE cxx_std_20)
target_include_directories(fmt PRIVATE ${CMAKE_INSTALL_PREFIX}/include)
install(TARGETS protobuf fmt)

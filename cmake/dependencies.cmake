# Finds the compilers and libraries, and names all that are missing in one message. It gives the
# targets tilewright_llvm, tilewright_lld, tilewright_xgboost, tilewright_protobuf and tilewright_fmt.
set(missing)
macro(need found what)
  if(NOT ${found})
    list(APPEND missing "${what}")
  endif()
endmacro()

macro(report_missing)
  if(missing)
    list(JOIN missing "\n    " missing)
    message(FATAL_ERROR "Tilewright cannot be built from source here. These are missing:\n"
      "    ${missing}\n"
      "In a checkout, this installs them, from Debian 12 or from conda-forge:\n"
      "    scripts/install-deps build && source scripts/toolchain.sh\n"
      "The portable wheel needs none of them; see docs/install.md.")
  endif()
endmacro()

find_program(TILEWRIGHT_CLANG clang-22)
find_program(TILEWRIGHT_CLANGXX clang++-22)
find_program(TILEWRIGHT_LLVM_LINK llvm-link-22)
find_program(TILEWRIGHT_LINKER NAMES ld.lld-22 ld.lld NAMES_PER_DIR)
find_program(Protobuf_PROTOC_EXECUTABLE protoc)
need(TILEWRIGHT_CLANGXX "Clang 22")
need(TILEWRIGHT_LLVM_LINK "LLVM 22's programs")
need(Protobuf_PROTOC_EXECUTABLE "protoc")
if(NOT TILEWRIGHT_CLANGXX)
  list(APPEND missing
    "perhaps LLVM 22, LLD 22, XGBoost, protobuf, fmt, CLI11 and nlohmann_json too, with their headers")
  report_missing()
endif()

# For a wheel, CXX is always set: by default to the compiler that built Python.
if(NOT CMAKE_CXX_COMPILER AND (SKBUILD OR NOT DEFINED ENV{CXX}))
  set(CMAKE_C_COMPILER ${TILEWRIGHT_CLANG})
  set(CMAKE_CXX_COMPILER ${TILEWRIGHT_CLANGXX})
endif()
enable_language(C CXX)
if(TILEWRIGHT_LINKER AND CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  add_link_options(--ld-path=${TILEWRIGHT_LINKER})
endif()
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

find_package(Threads REQUIRED)
find_package(LLVM 22.1 QUIET CONFIG HINTS /usr/lib/llvm-22) # "22" alone matches no version.
find_package(LLD QUIET CONFIG PATHS ${LLVM_LIBRARY_DIR}/cmake/lld NO_DEFAULT_PATH)
# Not through its CMake package, which wants the `xgboost` program too.
find_library(TILEWRIGHT_XGBOOST xgboost)
find_path(TILEWRIGHT_XGBOOST_INCLUDE xgboost/c_api.h)
# Only protobuf's own package knows of Abseil, but old releases have none.
find_package(Protobuf QUIET CONFIG)
if(NOT Protobuf_FOUND)
  find_package(Protobuf QUIET)
endif()
find_package(fmt QUIET)
find_package(CLI11 2.1 QUIET)
find_package(nlohmann_json 3.11 QUIET)
need(LLVM_FOUND "LLVM 22, with its headers")
need(LLD_FOUND "LLD 22, with its headers")
need(TILEWRIGHT_XGBOOST_INCLUDE "XGBoost, with its headers")
need(Protobuf_FOUND "protobuf, with its headers")
need(fmt_FOUND "fmt")
need(CLI11_FOUND "CLI11 2.1 or later")
need(nlohmann_json_FOUND "nlohmann_json 3.11 or later")
if(TILEWRIGHT_PYTHON)
  find_package(Python 3.11 QUIET COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
  need(Python_FOUND "Python 3.11 or later, with its headers")
endif()
report_missing()

foreach(name llvm lld xgboost protobuf fmt)
  add_library(tilewright_${name} INTERFACE IMPORTED GLOBAL)
endforeach()
target_include_directories(tilewright_llvm INTERFACE ${LLVM_INCLUDE_DIRS})
target_include_directories(tilewright_xgboost INTERFACE ${TILEWRIGHT_XGBOOST_INCLUDE})
if(TILEWRIGHT_PORTABLE)
  include(packaging/static_dependencies.cmake)
else()
  target_link_libraries(tilewright_llvm INTERFACE LLVM)
  target_link_libraries(tilewright_lld INTERFACE lldELF)
  target_link_libraries(tilewright_xgboost INTERFACE ${TILEWRIGHT_XGBOOST})
  target_link_libraries(tilewright_protobuf INTERFACE protobuf::libprotobuf)
  target_link_libraries(tilewright_fmt INTERFACE fmt::fmt)
  set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON) # For an LLVM outside the system's folders.
endif()

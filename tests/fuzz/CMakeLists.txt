# NAME_fuzzer.cpp makes the program NAME_fuzzer. scripts/fuzz runs it with NAME.dict, starting from
# the seeds in tests/data/fuzz/NAME.
file(GLOB sources CONFIGURE_DEPENDS *_fuzzer.cpp)
foreach(source ${sources})
  cmake_path(GET source STEM fuzzer)
  add_executable(${fuzzer} ${source})
  target_link_libraries(${fuzzer} PRIVATE tilewright_frontends)
  target_link_options(${fuzzer} PRIVATE -fsanitize=fuzzer)
  target_compile_definitions(${fuzzer} PRIVATE TILEWRIGHT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
endforeach()

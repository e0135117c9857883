find_package(GTest REQUIRED)
include(GoogleTest)

add_subdirectory(simulator)

if(TILEWRIGHT_PYTHON)
  add_subdirectory(python)
endif()

if(TILEWRIGHT_HALIDE)
  set(optional_folders halide)
endif()

# tests/FOLDER/*.cpp make the program FOLDER_tests, linked with the library of that folder.
foreach(folder ir te schedules codegen autotune graph frontends driver cli cuda ${optional_folders})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  if(NOT sources)
    continue()
  endif()
  add_executable(${folder}_tests ${sources})
  target_link_libraries(${folder}_tests PRIVATE GTest::gmock GTest::gtest_main)
  target_compile_options(${folder}_tests PRIVATE -O0) # Halves the time to build them.
  target_compile_definitions(${folder}_tests PRIVATE TILEWRIGHT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  if(TARGET tilewright_${folder})
    target_link_libraries(${folder}_tests PRIVATE tilewright_${folder})
  endif()
  include(${folder}/needs.cmake OPTIONAL)
  gtest_discover_tests(${folder}_tests DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 600
    ENVIRONMENT TILEWRIGHT_STRICT=1)
endforeach()

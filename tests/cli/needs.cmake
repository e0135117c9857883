# These tests drive the real program, and use its libraries as a user would.
add_dependencies(cli_tests tilewright cuda_simulator)
target_link_libraries(cli_tests PRIVATE
  tilewright_driver nlohmann_json::nlohmann_json ONNX::onnx_proto tilewright_protobuf ${CMAKE_DL_LIBS})
target_compile_definitions(cli_tests PRIVATE
  TILEWRIGHT_PROGRAM="$<TARGET_FILE:tilewright>" TILEWRIGHT_CLANG="${TILEWRIGHT_CLANG}"
  TILEWRIGHT_SIMULATOR="$<TARGET_FILE_DIR:cuda_simulator>")
target_sources(cli_tests PRIVATE schedules/random_scheduler.cpp schedules/samples.cpp)

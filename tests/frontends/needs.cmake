target_link_libraries(frontends_tests PRIVATE
  ONNX::onnx ONNX::onnx_proto tilewright_protobuf nlohmann_json::nlohmann_json)

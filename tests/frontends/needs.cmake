find_package(ONNX REQUIRED)
target_link_libraries(frontends_tests PRIVATE onnx nlohmann_json::nlohmann_json)

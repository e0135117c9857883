find_package(Protobuf REQUIRED)
find_package(ONNX REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
target_link_libraries(frontends_tests PRIVATE onnx nlohmann_json::nlohmann_json)

find_package(Protobuf REQUIRED)
find_package(LLVM 22.1 REQUIRED CONFIG HINTS /usr/lib/llvm-22)

# The classes for ONNX's and TensorFlow's files. As system headers, theirs are spared our warnings.
protobuf_generate_cpp(schema_sources schema_headers onnx/model.proto tensorflow/graph.proto)
add_library(tilewright_schemas STATIC ${schema_sources} ${schema_headers})
target_include_directories(tilewright_schemas SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(tilewright_schemas PUBLIC protobuf::libprotobuf)

tilewright_folder(frontends USES tilewright_graph tilewright_schedules PRIVATE tilewright_schemas LLVM)
target_include_directories(tilewright_frontends SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})

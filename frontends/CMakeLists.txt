find_package(Protobuf REQUIRED) # ONNX's package needs it, but does not look for it.
find_package(ONNX REQUIRED)

# The classes for TensorFlow's files. As a system header, theirs is spared our warnings.
protobuf_generate_cpp(schema_source schema_header tensorflow/graph.proto)
add_library(tilewright_tensorflow_schema STATIC ${schema_source} ${schema_header})
target_include_directories(tilewright_tensorflow_schema SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(tilewright_tensorflow_schema PUBLIC protobuf::libprotobuf)

tilewright_folder(frontends USES tilewright_graph tilewright_schedules
                  PRIVATE onnx_proto tilewright_tensorflow_schema)

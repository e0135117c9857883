# The classes for ONNX's and TensorFlow's files. As system headers, theirs are spared our warnings.
add_library(tilewright_schemas STATIC)
foreach(schema onnx/model tensorflow/graph)
  cmake_path(GET schema PARENT_PATH folder)
  cmake_path(GET schema FILENAME name)
  add_custom_command(OUTPUT ${name}.pb.cc ${name}.pb.h
    COMMAND ${Protobuf_PROTOC_EXECUTABLE} --cpp_out=. -I${CMAKE_CURRENT_SOURCE_DIR}/${folder} ${name}.proto
    DEPENDS ${schema}.proto VERBATIM)
  target_sources(tilewright_schemas PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${name}.pb.cc)
endforeach()
target_include_directories(tilewright_schemas SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(tilewright_schemas PUBLIC tilewright_protobuf)

tilewright_folder(frontends
  USES tilewright_graph tilewright_schedules PRIVATE tilewright_schemas tilewright_llvm)

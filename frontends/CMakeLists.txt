find_package(Protobuf REQUIRED) # ONNX's package needs it, but does not look for it.
find_package(ONNX REQUIRED)
tilewright_folder(frontends USES tilewright_graph tilewright_schedules PRIVATE onnx_proto)

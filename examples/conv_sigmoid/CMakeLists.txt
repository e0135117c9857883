# A project of its own, for an installed Tilewright:
#
#   cmake -S . -B build && cmake --build build && build/main
cmake_minimum_required(VERSION 3.21)
project(ConvSigmoid C)

find_package(Tilewright REQUIRED)
tilewright_add_library(conv_sigmoid MODEL model.onnx)

add_executable(main main.c)
target_link_libraries(main PRIVATE conv_sigmoid m)

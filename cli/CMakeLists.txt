file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(tilewright ${sources})
set_target_properties(tilewright PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(tilewright PRIVATE tilewright_shared CLI11::CLI11 Threads::Threads)
# CLI11 is all templates, and runs for a millisecond.
set_source_files_properties(command_line.cpp PROPERTIES COMPILE_OPTIONS -O0)

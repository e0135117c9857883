tilewright_folder(autotune EXCEPT measure/worker/program USES tilewright_codegen
  PRIVATE tilewright_built_worker nlohmann_json::nlohmann_json tilewright_xgboost)

# The program that runs candidates. The shared library finds it in its own folder, and a program
# that links the static ones finds it in the build.
add_executable(tilewright_worker
  measure/worker/program/main.cpp measure/worker/program/processors.cpp measure/worker/channel.cpp)
target_link_libraries(tilewright_worker PRIVATE tilewright_codegen)
target_link_options(tilewright_worker PRIVATE LINKER:--gc-sections,--as-needed)
set_target_properties(tilewright_worker PROPERTIES
  OUTPUT_NAME tilewright-worker RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

function(locate_worker target kind path)
  file(CONFIGURE OUTPUT ${target}.c CONTENT "const char* const tilewright_worker_path = \"${path}\";\n")
  add_library(${target} ${kind} ${CMAKE_CURRENT_BINARY_DIR}/${target}.c)
  add_dependencies(${target} tilewright_worker)
endfunction()
locate_worker(tilewright_installed_worker OBJECT tilewright-worker)
locate_worker(tilewright_built_worker STATIC ${PROJECT_BINARY_DIR}/tilewright-worker)

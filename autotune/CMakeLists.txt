find_package(nlohmann_json 3.11 REQUIRED)
# Not through its CMake package, which wants the `xgboost` program too.
find_library(TILEWRIGHT_XGBOOST xgboost REQUIRED)

tilewright_folder(autotune EXCEPT measure/worker/program
  USES tilewright_codegen PRIVATE nlohmann_json::nlohmann_json ${TILEWRIGHT_XGBOOST})

# The program that runs candidates is embedded, so that any program that tunes has it.
add_executable(tilewright_worker
  measure/worker/program/main.cpp measure/worker/program/processors.cpp measure/worker/channel.cpp)
target_link_libraries(tilewright_worker PRIVATE tilewright_codegen)
target_link_options(tilewright_worker PRIVATE LINKER:--gc-sections,--as-needed,--strip-all)
embed_file(tilewright_autotune tilewright_worker_program $<TARGET_FILE:tilewright_worker>)

find_package(nlohmann_json 3.11 REQUIRED)

tilewright_folder(autotune USES tilewright_codegen PRIVATE nlohmann_json::nlohmann_json)

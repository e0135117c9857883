tilewright_folder(driver
  USES tilewright_autotune tilewright_codegen tilewright_frontends tilewright_graph
  PRIVATE nlohmann_json::nlohmann_json)
embed_file(tilewright_driver tilewright_report_style ${CMAKE_CURRENT_SOURCE_DIR}/reports/bench/page.css)
set_source_files_properties(reports/version.cpp PROPERTIES
  COMPILE_DEFINITIONS TILEWRIGHT_VERSION="${PROJECT_VERSION}")

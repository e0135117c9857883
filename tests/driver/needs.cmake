target_sources(driver_tests PRIVATE graph/model.cpp te/functions.cpp cli/case_checks.cpp)
target_link_libraries(driver_tests PRIVATE nlohmann_json::nlohmann_json)

# The packages of scripts/python-env generate ONNX's node tests, and random graphs with ONNX
# Runtime's results.
set(node_suite ${PROJECT_BINARY_DIR}/onnx-node-tests)
set(graphs ${PROJECT_BINARY_DIR}/random-graphs)
set(graph_count 60)
set(narrow_models ${PROJECT_BINARY_DIR}/narrow-models)
set(narrow_model_count 84)
target_compile_definitions(driver_tests PRIVATE TILEWRIGHT_NODE_SUITE="${node_suite}"
  TILEWRIGHT_RANDOM_GRAPHS="${graphs}" TILEWRIGHT_RANDOM_GRAPH_COUNT=${graph_count}
  TILEWRIGHT_NARROW_MODELS="${narrow_models}" TILEWRIGHT_NARROW_MODEL_COUNT=${narrow_model_count})
if(TILEWRIGHT_PYTHON)
  set(script ${CMAKE_CURRENT_LIST_DIR}/write_node_suite.py)
  add_custom_command(OUTPUT ${node_suite}/complete
    COMMAND ${Python_EXECUTABLE} ${script} ${node_suite}
    DEPENDS ${script} ${PROJECT_SOURCE_DIR}/requirements.txt VERBATIM)
  set(generator ${CMAKE_CURRENT_LIST_DIR}/random_graphs)
  file(GLOB scripts ${generator}/*.py)
  add_custom_command(OUTPUT ${graphs}/complete
    COMMAND ${Python_EXECUTABLE} -B ${generator}/write_cases.py ${graphs} ${graph_count}
    DEPENDS ${scripts} ${PROJECT_SOURCE_DIR}/requirements.txt VERBATIM)
  add_custom_command(OUTPUT ${narrow_models}/complete
    COMMAND ${Python_EXECUTABLE} -B ${generator}/write_narrow_cases.py ${narrow_models}
      ${narrow_model_count}
    DEPENDS ${scripts} ${PROJECT_SOURCE_DIR}/requirements.txt VERBATIM)
  add_custom_target(generated_cases ALL
    DEPENDS ${node_suite}/complete ${graphs}/complete ${narrow_models}/complete)
endif()

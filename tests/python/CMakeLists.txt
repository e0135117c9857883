# Each file is one test to CTest. They cover the Python package, and all that needs a browser, a
# cluster or an installation.
find_package(Python REQUIRED COMPONENTS Interpreter)
file(GLOB files CONFIGURE_DEPENDS *_test.py)
foreach(file ${files})
  cmake_path(GET file STEM name)
  string(REPLACE _test "" name ${name})
  add_test(NAME Python.${name} COMMAND ${Python_EXECUTABLE} -m pytest --quiet ${file})
  set_tests_properties(Python.${name} PROPERTIES TIMEOUT 1800
    ENVIRONMENT "TILEWRIGHT_STRICT=1;TILEWRIGHT_BUILD=${PROJECT_BINARY_DIR};PYTHONPATH=${PROJECT_BINARY_DIR}/python")
endforeach()
# It runs the build scripts.
set_tests_properties(Python.readme PROPERTIES RUN_SERIAL ON)

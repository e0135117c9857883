find_package(rapidcheck REQUIRED)
target_link_libraries(ir_tests PRIVATE rapidcheck)

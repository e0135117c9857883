# Each lesson checks its own result, so running it is its test.
foreach(lesson 2_jit 3_matmul_schedule 4_blur_and_sum)
  add_executable(lesson_${lesson} ${lesson}/main.cpp)
  target_link_libraries(lesson_${lesson} PRIVATE tilewright_driver)
  add_test(NAME Lesson.${lesson} COMMAND lesson_${lesson})
endforeach()

foreach(lesson 1_first_kernel 5_tune_and_ship 6_decode_with_state 7_image_pipeline
    8_sparse_product 9_recurrence)
  add_test(NAME Lesson.${lesson} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${lesson}/run)
  set_tests_properties(Lesson.${lesson} PROPERTIES
    ENVIRONMENT "CC=${CMAKE_C_COMPILER}"
    ENVIRONMENT_MODIFICATION "PATH=path_list_prepend:$<TARGET_FILE_DIR:tilewright>")
endforeach()

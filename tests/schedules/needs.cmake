# Schedules are tested by running them.
target_link_libraries(schedules_tests PRIVATE tilewright_codegen)

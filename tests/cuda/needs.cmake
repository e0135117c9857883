# Linked to the simulator, these tests find it when they ask for the driver.
target_sources(cuda_tests PRIVATE schedules/samples.cpp schedules/random_scheduler.cpp)
target_link_libraries(cuda_tests PRIVATE tilewright_codegen cuda_simulator)

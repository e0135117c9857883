target_sources(halide_tests PRIVATE schedules/samples.cpp)

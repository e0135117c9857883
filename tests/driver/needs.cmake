target_sources(driver_tests PRIVATE te/functions.cpp)

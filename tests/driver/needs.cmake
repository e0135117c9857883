target_sources(driver_tests PRIVATE graph/model.cpp te/functions.cpp)

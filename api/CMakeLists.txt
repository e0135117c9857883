# The interface is part of the library that users link, tilewright_driver.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
target_sources(tilewright_driver PRIVATE ${sources})

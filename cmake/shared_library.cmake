# One shared library holds all the folders. The program and the Python module share it, and a user of
# the C++ interface needs none of its dependencies' headers.
set(folders runtime ir te schedules codegen autotune graph frontends driver)
list(TRANSFORM folders PREPEND tilewright_)
list(TRANSFORM folders REPLACE "(.+)" "$<TARGET_OBJECTS:\\1>" OUTPUT_VARIABLE objects)
add_library(tilewright_shared SHARED ${objects} $<TARGET_OBJECTS:tilewright_installed_worker>)
add_dependencies(tilewright_shared tilewright_worker)
target_include_directories(tilewright_shared INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
target_link_libraries(tilewright_shared PRIVATE tilewright_driver)
target_link_options(tilewright_shared PRIVATE LINKER:-Bsymbolic-functions)
target_compile_features(tilewright_shared INTERFACE cxx_std_20)
set_target_properties(tilewright_shared PROPERTIES OUTPUT_NAME tilewright EXPORT_NAME tilewright
  # Releases keep the source interface, not the binary one.
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION})

if(TILEWRIGHT_PORTABLE)
  file(GLOB hidden RELATIVE ${LLVM_LIBRARY_DIR} ${LLVM_LIBRARY_DIR}/*.a)
  list(JOIN hidden ":" hidden)
  target_link_options(tilewright_shared PUBLIC -nostdlib++ PRIVATE
    LINKER:--exclude-libs=${hidden}:libtilewright_other_back_ends.a:libtilewright_schemas.a
    LINKER:--no-gnu-unique,--no-undefined,--icf=safe
    LINKER:--version-script=${PROJECT_SOURCE_DIR}/packaging/exports.map
    LINKER:--whole-archive,-l:libstdc++.a,--no-whole-archive)
  target_link_libraries(tilewright_shared PUBLIC tilewright_fmt)
  target_link_options(tilewright_worker PRIVATE -static-libstdc++)
else()
  target_link_options(tilewright_shared PRIVATE LINKER:--exclude-libs,ALL)
  target_link_libraries(tilewright_shared PUBLIC fmt::fmt)
endif()

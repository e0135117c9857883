# What only the portable packages hold.

# libgomp keeps its own name. A process then has one OpenMP runtime, which PyTorch shares, and the
# libraries that Tilewright compiles find it loaded.
file(REAL_PATH ${LLVM_LIBRARY_DIR}/libgomp.so.1 libgomp)
install(PROGRAMS ${libgomp} DESTINATION lib RENAME libgomp.so.1 COMPONENT program)
set_target_properties(tilewright_shared tilewright_worker PROPERTIES INSTALL_RPATH $ORIGIN)

set(notices $ENV{TILEWRIGHT_PORTABLE_PREFIX}/THIRD_PARTY_NOTICES.txt)
install(FILES ${notices} DESTINATION ${SKBUILD_METADATA_DIR}/licenses COMPONENT python)
install(FILES ${notices} DESTINATION ${manual} COMPONENT archive)
install(FILES packaging/TilewrightConfig.cmake DESTINATION ${package_folder} COMPONENT archive)

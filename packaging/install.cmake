# What only the portable packages hold.

# These keep their own names, so a process has one OpenMP runtime, which PyTorch shares, and one
# unwinder. Compiled libraries look for the first by name, and glibc for the second.
foreach(name libgomp.so.1 libgcc_s.so.1)
  file(REAL_PATH ${LLVM_LIBRARY_DIR}/${name} file)
  install(PROGRAMS ${file} DESTINATION lib RENAME ${name} COMPONENT program)
endforeach()
set_target_properties(tilewright_shared tilewright_worker PROPERTIES INSTALL_RPATH $ORIGIN)

set(notices $ENV{TILEWRIGHT_PORTABLE_PREFIX}/THIRD_PARTY_NOTICES.txt)
install(FILES ${notices} DESTINATION ${SKBUILD_METADATA_DIR}/licenses COMPONENT python)
install(FILES ${notices} DESTINATION ${manual} COMPONENT archive)
install(FILES packaging/TilewrightConfig.cmake DESTINATION ${package_folder} COMPONENT archive)

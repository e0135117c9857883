# Builds for any Linux with glibc 2.28, in the environment that packaging/build-portable makes.
set(prefix $ENV{TILEWRIGHT_PORTABLE_PREFIX})
set(CMAKE_C_COMPILER ${prefix}/bin/clang)
set(CMAKE_CXX_COMPILER ${prefix}/bin/clang++)
set(CMAKE_SYSROOT ${prefix}/x86_64-conda-linux-gnu/sysroot)
set(CMAKE_PREFIX_PATH ${prefix})
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
foreach(language C CXX)
  # The compiler's own configuration would write the prefix into every run path.
  set(CMAKE_${language}_FLAGS_INIT "--no-default-config -ffunction-sections -fdata-sections")
endforeach()
foreach(kind EXE SHARED MODULE)
  set(CMAKE_${kind}_LINKER_FLAGS_INIT "-fuse-ld=lld -Wl,--gc-sections,--as-needed")
endforeach()

tilewright_folder(codegen EXCEPT halide
  USES tilewright_runtime tilewright_te tilewright_schedules
  PRIVATE tilewright_lld tilewright_llvm nlohmann_json::nlohmann_json Threads::Threads ${CMAKE_DL_LIBS})

# Embeds runtime/ as bitcode for the architecture's oldest processor, so that a library can say
# that it needs a newer one without crashing first.
function(embed_runtime architecture)
  get_target_property(sources tilewright_runtime SOURCES)
  file(GLOB_RECURSE headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/runtime/*.h)
  set(stem ${CMAKE_CURRENT_BINARY_DIR}/runtime_${architecture})
  set(parts)
  foreach(source ${sources})
    get_filename_component(name ${source} NAME_WE)
    add_custom_command(OUTPUT ${stem}_${name}.bc
      COMMAND ${TILEWRIGHT_CLANG} --target=${architecture}-unknown-linux-gnu -std=c99 -O2 -fPIC
              -ffreestanding -nostdlibinc -fno-ident -I${PROJECT_SOURCE_DIR} ${ARGN}
              -emit-llvm -c ${source} -o ${stem}_${name}.bc
      DEPENDS ${source} ${headers} VERBATIM)
    list(APPEND parts ${stem}_${name}.bc)
  endforeach()
  add_custom_command(OUTPUT ${stem}.bc
    COMMAND ${TILEWRIGHT_LLVM_LINK} ${parts} -o ${stem}.bc DEPENDS ${parts} VERBATIM)
  embed_file(tilewright_codegen tilewright_runtime_${architecture} ${stem}.bc)
endfunction()

embed_runtime(x86_64)
embed_runtime(aarch64 -mno-outline-atomics) # Those would need libgcc.

# Embeds runtime/ as text for the target c, each file after those that it needs.
set(parts portable/prelude.h builtins.h kernel.h model.h library.h platform.h context.h
          portable/platform.c context.c sizes.c variables.c run.c call.c host.c)
list(TRANSFORM parts PREPEND ${PROJECT_SOURCE_DIR}/runtime/)
add_custom_command(OUTPUT runtime_source.txt
  COMMAND ${CMAKE_COMMAND} -E cat ${parts} > runtime_source.txt DEPENDS ${parts} VERBATIM)
embed_file(tilewright_codegen tilewright_runtime_source
           ${CMAKE_CURRENT_BINARY_DIR}/runtime_source.txt)

if(TILEWRIGHT_HALIDE)
  add_subdirectory(halide)
endif()

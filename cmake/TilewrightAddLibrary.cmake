cmake_policy(PUSH)
cmake_policy(VERSION 3.21...3.25) # For depfiles with every generator.

# tilewright_add_library(NAME MODEL file [DB file] [SHARED] [TARGET target] [THREADS n]
#                        [DIMS name=n...] [SET input=value...] [STATE output=input...]
#                        [OPTIONS flag...])
# Makes the target NAME, which gives NAME.h and its code to whatever links it. The model is compiled
# again when it, a file of its weights, the records or Tilewright changes.
function(tilewright_add_library name)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "SHARED" "MODEL;DB;TARGET;THREADS" "DIMS;SET;STATE;OPTIONS")
  if(NOT DEFINED ARG_MODEL)
    list(POP_FRONT ARG_UNPARSED_ARGUMENTS ARG_MODEL)
  endif()
  if(NOT DEFINED ARG_MODEL OR DEFINED ARG_UNPARSED_ARGUMENTS OR DEFINED ARG_KEYWORDS_MISSING_VALUES)
    message(FATAL_ERROR "tilewright_add_library(${name}) cannot use the arguments '${ARGN}'. Write "
      "tilewright_add_library(NAME MODEL file [DB file] [SHARED] [TARGET target] [THREADS n] "
      "[DIMS name=n...] [SET input=value...] [STATE output=input...] [OPTIONS flag...]).")
  endif()
  if(NOT name MATCHES "^[A-Za-z_][A-Za-z0-9_]*$")
    message(FATAL_ERROR "The name '${name}' starts the library's symbols, so it must be a C identifier.")
  endif()

  cmake_path(ABSOLUTE_PATH ARG_MODEL)
  if(DEFINED ARG_DB)
    cmake_path(ABSOLUTE_PATH ARG_DB)
  endif()
  set(flags)
  foreach(keyword DB TARGET THREADS)
    if(DEFINED ARG_${keyword})
      string(TOLOWER ${keyword} flag)
      list(APPEND flags --${flag} "${ARG_${keyword}}")
    endif()
  endforeach()
  list(TRANSFORM ARG_DIMS PREPEND --dim=)
  list(TRANSFORM ARG_STATE PREPEND --state=)
  foreach(setting IN LISTS ARG_SET)
    if(setting MATCHES "^([^=]+)=(.+\\.(npy|pb))$")
      cmake_path(ABSOLUTE_PATH CMAKE_MATCH_2 OUTPUT_VARIABLE file)
      set(setting "${CMAKE_MATCH_1}=${file}")
    endif()
    list(APPEND flags "--set=${setting}")
  endforeach()

  set(folder ${CMAKE_CURRENT_BINARY_DIR}/tilewright/${name})
  set(stem ${folder}/${name})
  if(ARG_TARGET STREQUAL "c")
    set(files ${stem}.h ${stem}.c)
  else()
    set(files ${stem}.h ${stem}.a ${stem}.so)
  endif()
  add_custom_command(OUTPUT ${files}
    COMMAND Tilewright::program compile ${ARG_MODEL} -o ${stem} --depfile ${stem}.d
            ${flags} ${ARG_DIMS} ${ARG_STATE} ${ARG_OPTIONS}
    DEPENDS Tilewright::program ${ARG_MODEL} ${ARG_DB}
    DEPFILE ${stem}.d
    COMMENT "Compiling the model of ${name}" VERBATIM)

  if(ARG_TARGET STREQUAL "c")
    get_property(languages GLOBAL PROPERTY ENABLED_LANGUAGES)
    if(NOT "C" IN_LIST languages)
      message(FATAL_ERROR "The target 'c' needs a C compiler; add C to the project's LANGUAGES.")
    endif()
    if(ARG_SHARED)
      add_library(${name} SHARED ${files})
    else()
      add_library(${name} STATIC ${files})
    endif()
    target_link_libraries(${name} PRIVATE m)
  else()
    add_custom_target(${name}_files ALL DEPENDS ${files})
    add_library(${name} INTERFACE)
    add_dependencies(${name} ${name}_files)
    if(ARG_SHARED)
      # It has no SONAME, so a path would be recorded in the program as it was spelled.
      target_link_directories(${name} INTERFACE ${folder})
      target_link_libraries(${name} INTERFACE -l:${name}.so)
    elseif(ARG_TARGET MATCHES "^cuda")
      target_link_libraries(${name} INTERFACE ${stem}.a ${CMAKE_DL_LIBS})
    else()
      target_link_libraries(${name} INTERFACE ${stem}.a -fopenmp m)
    endif()
  endif()
  target_include_directories(${name} INTERFACE $<BUILD_INTERFACE:${folder}>)
endfunction()

cmake_policy(POP)

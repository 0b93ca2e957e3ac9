# Headers that the build writes. The linters need them, and nothing else built.
add_custom_target(generated_sources)
# For targets that have no source of their own.
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/empty.cc CONTENT "")

# lockstep_compile_options(TARGET): the options for all of Lockstep's own source.
function(lockstep_compile_options target)
  # Contraction would change roundings behind the back of the error analysis.
  target_compile_options(${target} PRIVATE
    -ffp-contract=off -fno-math-errno -fno-semantic-interposition
    -Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion -Wno-sign-compare
    -Wno-missing-field-initializers)
  set_target_properties(${target} PROPERTIES
    COMPILE_WARNING_AS_ERROR ${LOCKSTEP_WARNINGS_AS_ERRORS})
  # The other layers are compiled as usual, so they come from the compiler's cache and stay fast.
  if(LOCKSTEP_COVERAGE AND CMAKE_CURRENT_SOURCE_DIR MATCHES "/runtime_under_test")
    target_compile_options(${target} PRIVATE
      -O0 --coverage -fprofile-filter-files=runtime_under_test/)
    target_link_options(${target} PUBLIC --coverage)
    set_target_properties(${target} PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)
  endif()
endfunction()

# lockstep_optimize(TARGET LEVEL): trades the target's speed against the time that it takes to build.
#   HOT   works on the elements of tensors, and is optimised as the build type says.
#   WARM  runs for each case, and gets -O1.
#   COLD  runs once for a command, a finding or a model, and is not optimised.
function(lockstep_optimize target level)
  if(LOCKSTEP_OPTIMIZE_ALL)
    return()
  endif()
  # With a larger heap, GCC spends less time on collecting its own garbage.
  set(options -fPIC -pthread -pipe $<$<CXX_COMPILER_ID:GNU>:--param=ggc-min-heapsize=1048576>)
  # A precompiled header serves only the options that it was made with, so each level has its own.
  if(level STREQUAL COLD)
    set(headers lockstep_unoptimised_headers)
    list(APPEND options -O0 $<$<CXX_COMPILER_ID:GNU>:-ffold-simple-inlines>)
  elseif(level STREQUAL WARM)
    set(headers lockstep_half_optimised_headers)
    # At that level, GCC 15 sees overruns in std::vector's own append_range.
    list(APPEND options $<$<NOT:$<CONFIG:Debug>>:-O1>
      "$<$<CXX_COMPILER_ID:GNU>:-Wno-array-bounds;-Wno-stringop-overflow>")
  else()
    set(headers lockstep_optimised_headers)
  endif()
  if(NOT TARGET ${headers})
    add_library(${headers} OBJECT ${PROJECT_BINARY_DIR}/empty.cc)
    target_precompile_headers(${headers} PRIVATE
      <algorithm> <array> <chrono> <cmath> <filesystem> <format> <functional> <map> <memory>
      <numeric> <optional> <ranges> <set> <span> <string> <variant> <vector>)
    target_compile_options(${headers} PRIVATE ${options})
    lockstep_compile_options(${headers})
  endif()
  target_precompile_headers(${target} REUSE_FROM ${headers})
  target_compile_options(${target} PRIVATE ${options})
endfunction()

# lockstep_add_library(NAME [HOT|COLD] [SOURCES ...] [USES ...]): makes the current folder the library
# lockstep_NAME, which is WARM unless it says otherwise.
#
# The project's root is on no include path. Each library exports a directory that holds only a link
# to its own folder, so including a header of a library that USES does not lead to fails to compile.
function(lockstep_add_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES")
  cmake_path(RELATIVE_PATH CMAKE_CURRENT_SOURCE_DIR BASE_DIRECTORY ${PROJECT_SOURCE_DIR}
    OUTPUT_VARIABLE folder)
  cmake_path(GET folder PARENT_PATH parent)
  set(exported ${CMAKE_CURRENT_BINARY_DIR}/include)
  file(MAKE_DIRECTORY ${exported}/${parent})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${exported}/${folder} SYMBOLIC)
  list(TRANSFORM arg_USES PREPEND lockstep_)

  if(NOT arg_SOURCES)
    add_library(lockstep_${name} INTERFACE)
    target_include_directories(lockstep_${name} INTERFACE ${exported})
    target_link_libraries(lockstep_${name} INTERFACE ${arg_USES})
    return()
  endif()
  add_library(lockstep_${name} STATIC ${arg_SOURCES})
  target_include_directories(lockstep_${name} PUBLIC ${exported})
  target_link_libraries(lockstep_${name} PUBLIC ${arg_USES})
  set(levels ${arg_UNPARSED_ARGUMENTS} WARM)
  list(GET levels 0 level)
  lockstep_optimize(lockstep_${name} ${level})
  # The linker keeps the first copy of an inline function, and objects come before libraries.
  if(NOT level STREQUAL COLD)
    target_link_libraries(lockstep_${name} INTERFACE $<TARGET_OBJECTS:lockstep_${name}>)
  endif()
  lockstep_compile_options(lockstep_${name})
endfunction()

# lockstep_add_generated(TARGET FILE): lets TARGET include FILE, which a custom command writes.
function(lockstep_add_generated target file)
  cmake_path(GET file FILENAME name)
  cmake_path(GET file PARENT_PATH directory)
  add_custom_target(generate_${target}_${name} DEPENDS ${file})
  add_dependencies(${target} generate_${target}_${name})
  add_dependencies(generated_sources generate_${target}_${name})
  target_include_directories(${target} SYSTEM PRIVATE ${directory})
endfunction()

# lockstep_add_flatbuffer(TARGET NAME [FLATC_FLAG...]): lets TARGET include NAME_generated.h, from
# NAME.fbs in the current folder or else in specs/schemas.
function(lockstep_add_flatbuffer target name)
  find_package(flatbuffers REQUIRED)
  find_file(schema ${name}.fbs PATHS ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/specs/schemas
    NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH NO_CACHE REQUIRED)
  set(directory ${CMAKE_CURRENT_BINARY_DIR}/generated)
  add_custom_command(
    OUTPUT ${directory}/${name}_generated.h
    COMMAND flatbuffers::flatc --cpp --cpp-std c++17 --scoped-enums ${ARGN}
            -o ${directory} ${schema}
    DEPENDS ${schema})
  lockstep_add_generated(${target} ${directory}/${name}_generated.h)
  target_include_directories(${target} SYSTEM PRIVATE
    $<TARGET_PROPERTY:flatbuffers::flatbuffers,INTERFACE_INCLUDE_DIRECTORIES>)
endfunction()

# lockstep_embed_text(TARGET FILE): lets TARGET include FILE's text as a string literal, FILE.inc.
function(lockstep_embed_text target file)
  cmake_path(GET file FILENAME name)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/generated/${name}.inc)
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -DINPUT=${CMAKE_CURRENT_SOURCE_DIR}/${file} -DOUTPUT=${output}
            -P ${PROJECT_SOURCE_DIR}/cmake/EmbedText.cmake
    DEPENDS ${file})
  lockstep_add_generated(${target} ${output})
endfunction()

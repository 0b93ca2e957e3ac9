# add_compile_error_test(NAME LIBRARY CODE ERROR): as a source of that library, the code must fail
# to compile with that error.
function(add_compile_error_test name library code error)
  set(source ${CMAKE_CURRENT_BINARY_DIR}/${name}.cc)
  file(WRITE ${source} "${code}\n")
  add_test(NAME layers.${name} COMMAND_EXPAND_LISTS
    COMMAND ${CMAKE_CXX_COMPILER} -std=c++23 -fsyntax-only ${source}
      "-I$<JOIN:$<TARGET_PROPERTY:lockstep_${library},INCLUDE_DIRECTORIES>,;-I>")
  set_tests_properties(layers.${name} PROPERTIES LABELS unit PASS_REGULAR_EXPRESSION "${error}")
endfunction()

function(forbid_include library header)
  if(NOT EXISTS ${PROJECT_SOURCE_DIR}/${header})
    message(FATAL_ERROR "${header} has moved")
  endif()
  cmake_path(GET header STEM stem)
  add_compile_error_test(${library}_cannot_include_${stem} ${library} "#include \"${header}\""
    "${header}: No such file")
endfunction()

forbid_include(types specs/ops/op.h)
forbid_include(reference runtime_under_test/plan/runtime.h)
forbid_include(runtime_under_test reference/evaluation/evaluate.h)
forbid_include(onnx_writer runtime_under_test/converters/onnx/reader.h)
forbid_include(random generators/graphs/generator.h)
forbid_include(formats harness/api/target.h)
forbid_include(runner harness/targets/simd_target.h)
forbid_include(verdict harness/triage/reducer.h)
forbid_include(campaign harness/targets/simd_target.h)

add_compile_error_test(a_dtype_table_needs_every_row types [[
#include "specs/types/dtype.h"
constexpr lockstep::ByDType<int> kTable = {{lockstep::DType::kBool, 1}};]] "a row is missing")

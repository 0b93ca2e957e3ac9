set(shipped ${PROJECT_SOURCE_DIR}/harness/shipped)

# add_fault_test(RUNTIME ENVIRONMENT [LAUNCHER]): RUNTIME_faults.py, which shows each known fault on
# the runtime's own API.
function(add_fault_test runtime environment)
  add_test(NAME targets.${runtime}.faults
    COMMAND ${ARGN} ${PROJECT_SOURCE_DIR}/tests/installed_python ${environment}
      ${CMAKE_CURRENT_SOURCE_DIR}/${runtime}_faults.py)
  set_tests_properties(targets.${runtime}.faults PROPERTIES
    LABELS targets ENVIRONMENT PYTHONPATH=${shipped})
endfunction()

add_fault_test(executorch executorch)
add_fault_test(litert litert)
add_fault_test(mslite mslite env MALLOC_PERTURB_=165 ${shipped}/mslite_checked.sh)
add_fault_test(mslite_converter mslite)
add_fault_test(onert onert)
add_fault_test(onnxruntime clients)
add_fault_test(onnxslim onnxslim)

add_test(NAME targets.contracts
  COMMAND ${PROJECT_SOURCE_DIR}/tests/installed_python clients
    ${CMAKE_CURRENT_SOURCE_DIR}/contracts_test.py)
add_test(NAME targets.litert.hybrid
  COMMAND ${PROJECT_SOURCE_DIR}/tests/installed_python litert
    ${CMAKE_CURRENT_SOURCE_DIR}/litert_hybrid_test.py)
add_test(NAME targets.converter_under_test
  COMMAND ${PROJECT_SOURCE_DIR}/tests/installed_python onnxslim
    ${CMAKE_CURRENT_SOURCE_DIR}/converter_under_test_test.py)
set_tests_properties(targets.contracts targets.litert.hybrid targets.converter_under_test PROPERTIES
  LABELS targets ENVIRONMENT LOCKSTEP=$<TARGET_FILE:lockstep>)

# A campaign finds nothing that the runtime's shipped baseline lacks.
foreach(target IN ITEMS litert litert:builtin litert:reference onert onnxruntime
    onnxruntime@1.24.2)
  string(REPLACE ":" "_" name ${target})
  add_test(NAME targets.${name}.campaign
    COMMAND lockstep fuzz --target ${target} --cases 1000 --jobs 1 --out ${name})
  set_tests_properties(targets.${name}.campaign PROPERTIES LABELS targets)
endforeach()

# These take far longer to load a model, so their campaigns are short.
function(add_short_campaign name target)
  add_test(NAME targets.${name}.campaign
    COMMAND lockstep fuzz --target ${target} --jobs 1 --out ${name} ${ARGN})
  set_tests_properties(targets.${name}.campaign PROPERTIES LABELS targets)
endfunction()

add_short_campaign(executorch executorch --cases 20 --nodes 2 --ops add,conv,exp --dtypes f32)
add_short_campaign(executorch_portable executorch:portable
  --cases 20 --nodes 2 --ops add,gather,remainder --dtypes i32,f32)
add_short_campaign(onnxslim onnxslim --cases 100)
add_short_campaign(torch-compile torch-compile --cases 5 --nodes 2 --ops add,erf --dtypes f32)

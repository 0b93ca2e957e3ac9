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

add_fault_test(litert litert)
add_fault_test(mslite mslite env MALLOC_PERTURB_=165 ${shipped}/mslite_checked.sh)
add_fault_test(mslite_converter mslite)
add_fault_test(onert onert)
add_fault_test(onnxruntime clients)

add_test(NAME targets.contracts
  COMMAND ${PROJECT_SOURCE_DIR}/tests/installed_python clients
    ${CMAKE_CURRENT_SOURCE_DIR}/contracts_test.py)
add_test(NAME targets.litert.hybrid
  COMMAND ${PROJECT_SOURCE_DIR}/tests/installed_python litert
    ${CMAKE_CURRENT_SOURCE_DIR}/litert_hybrid_test.py)
set_tests_properties(targets.contracts targets.litert.hybrid PROPERTIES
  LABELS targets ENVIRONMENT LOCKSTEP=$<TARGET_FILE:lockstep>)

# A campaign finds nothing that the runtime's shipped baseline lacks.
foreach(target IN ITEMS litert litert:builtin litert:reference onert onnxruntime
    onnxruntime@1.24.2)
  string(REPLACE ":" "_" name ${target})
  add_test(NAME targets.${name}.campaign
    COMMAND lockstep fuzz --target ${target} --cases 1000 --jobs 1 --out ${name})
  set_tests_properties(targets.${name}.campaign PROPERTIES LABELS targets)
endforeach()

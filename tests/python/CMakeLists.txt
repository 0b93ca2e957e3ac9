# add_python_test(NAME LABEL ENVIRONMENT): NAME_test.py, on the package's source and this build.
function(add_python_test name label environment)
  add_test(NAME python.${name} COMMAND ${PROJECT_SOURCE_DIR}/tests/installed_python ${environment}
    ${CMAKE_CURRENT_SOURCE_DIR}/${name}_test.py)
  set(path ${PROJECT_SOURCE_DIR}/harness/python:${PROJECT_SOURCE_DIR}/tests/campaigns)
  set_tests_properties(python.${name} PROPERTIES
    LABELS ${label} ENVIRONMENT "PYTHONPATH=${path};LOCKSTEP_PREFIX=${PROJECT_BINARY_DIR}")
endfunction()

add_python_test(api python pytest)
add_python_test(plugin python pytest)
add_python_test(with_torch clients clients)

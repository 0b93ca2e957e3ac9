find_package(Python3 REQUIRED COMPONENTS Interpreter)

# add_python_test(NAME LABEL PYTHON...): NAME_test.py, on the package's source and this build.
function(add_python_test name label)
  add_test(NAME python.${name} COMMAND ${ARGN} -B ${CMAKE_CURRENT_SOURCE_DIR}/${name}_test.py)
  set(path ${PROJECT_SOURCE_DIR}/harness/python:${PROJECT_SOURCE_DIR}/tests/campaigns)
  set_tests_properties(python.${name} PROPERTIES
    LABELS ${label} ENVIRONMENT "PYTHONPATH=${path};LOCKSTEP_PREFIX=${PROJECT_BINARY_DIR}")
endfunction()

add_python_test(api python Python3::Interpreter)
add_python_test(plugin python Python3::Interpreter)
add_python_test(with_torch clients ${PROJECT_SOURCE_DIR}/tests/installed_python clients)

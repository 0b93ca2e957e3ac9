find_package(Python3 REQUIRED COMPONENTS Interpreter)

# The tests build the example as a project of its own. This lets the linters see it.
add_library(cpp_example OBJECT ${PROJECT_SOURCE_DIR}/examples/cpp/tiny_target.cc)
target_link_libraries(cpp_example PRIVATE Lockstep::harness)

function(add_install_test name label)
  add_test(NAME install.${name}
    COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/install_test.py ${name})
  set(environment
    LOCKSTEP_BUILD=${PROJECT_BINARY_DIR} CMAKE=${CMAKE_COMMAND} CXX=${CMAKE_CXX_COMPILER})
  set_tests_properties(install.${name} PROPERTIES LABELS ${label} ENVIRONMENT "${environment}" ${ARGN})
endfunction()

add_install_test(Installed campaigns)
# Each of these builds Lockstep again.
add_install_test(Fetched install TIMEOUT 3600)
add_install_test(Packaged install TIMEOUT 3600)

add_test(NAME install.Wheel COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/wheel_test.py)
set_tests_properties(install.Wheel PROPERTIES LABELS install TIMEOUT 3600)

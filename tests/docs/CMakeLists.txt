add_executable(operator_manual operator_manual.cc)
target_link_libraries(operator_manual PRIVATE test_support)

add_test(NAME docs.operator_manual_is_current
  COMMAND sh -c [["$0" | diff "$1" -]]
          $<TARGET_FILE:operator_manual> ${PROJECT_SOURCE_DIR}/docs/operators.md)
set_tests_properties(docs.operator_manual_is_current PROPERTIES LABELS unit)

find_package(Python3 REQUIRED COMPONENTS Interpreter)
add_test(NAME docs.fault_lists_are_current
  COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/fault_lists.py --check)
set_tests_properties(docs.fault_lists_are_current PROPERTIES LABELS unit)

add_executable(operator_manual operator_manual.cc)
target_link_libraries(operator_manual PRIVATE test_support)

add_test(NAME docs.operator_manual_is_current
  COMMAND sh -c [["$0" | diff "$1" -]]
          $<TARGET_FILE:operator_manual> ${PROJECT_SOURCE_DIR}/docs/operators.md)
set_tests_properties(docs.operator_manual_is_current PROPERTIES LABELS unit)

find_package(Python3 REQUIRED COMPONENTS Interpreter)

add_library(report_examples STATIC example_findings.cc example_reports.cc)
target_link_libraries(report_examples PUBLIC test_support lockstep_baseline lockstep_report_writers)

add_unit_tests(reports_test
  SOURCES baseline_test.cc merge_test.cc report_folder_test.cc report_test.cc
  LIBRARIES report_examples)

add_executable(write_examples write_examples.cc)
target_link_libraries(write_examples PRIVATE report_examples)

# Other programs read what the real writers wrote: jsonschema, an XML parser, a shell and Chromium.
set(examples ${CMAKE_CURRENT_BINARY_DIR}/examples)
add_test(NAME reports.write_examples COMMAND write_examples ${examples})
set_tests_properties(reports.write_examples PROPERTIES FIXTURES_SETUP report_examples LABELS unit)
foreach(name IN ITEMS files page)
  add_test(NAME reports.${name}
    COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/${name}_test.py)
  set_tests_properties(reports.${name} PROPERTIES
    FIXTURES_REQUIRED report_examples ENVIRONMENT LOCKSTEP_EXAMPLES=${examples})
endforeach()
set_tests_properties(reports.files PROPERTIES LABELS unit)
set_tests_properties(reports.page PROPERTIES LABELS browser SKIP_RETURN_CODE 77)

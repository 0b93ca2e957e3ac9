add_unit_tests(converters_test
  SOURCES dialect_test.cc elementary_test.cc formulas_test.cc importer_test.cc narrowing_test.cc
          rewrites_test.cc write_options_test.cc
  LIBRARIES lockstep_cases lockstep_conformance lockstep_formats)

# add_client_test(NAME SCRIPT): a script that needs the packages of tests/clients.environment.yml.
function(add_client_test name script)
  add_test(NAME clients.${name}
    COMMAND ${PROJECT_SOURCE_DIR}/tests/installed_python clients ${CMAKE_CURRENT_SOURCE_DIR}/${script})
  set_tests_properties(clients.${name} PROPERTIES
    LABELS clients TIMEOUT 1800 ENVIRONMENT LOCKSTEP=$<TARGET_FILE:lockstep>)
endfunction()

foreach(format IN ITEMS mslite nnapi onnx pytorch tflite unwritten)
  add_subdirectory(${format})
endforeach()

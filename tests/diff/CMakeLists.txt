find_package(Python3 REQUIRED COMPONENTS Interpreter)

# add_diff_test(NAME LABEL): NAME_test.py, which drives the real command line on small models.
function(add_diff_test name label)
  add_test(NAME diff.${name}
    COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/${name}_test.py)
  set_tests_properties(diff.${name} PROPERTIES LABELS ${label} SKIP_RETURN_CODE 77 ENVIRONMENT
    "LOCKSTEP=$<TARGET_FILE:lockstep_planted>;PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/campaigns:${PROJECT_SOURCE_DIR}/tests/reports")
endfunction()

add_diff_test(diff converters)
add_diff_test(convert_passes converters)
add_diff_test(diff_page browser)

foreach(network IN ITEMS resnet18 minilm)
  add_test(NAME conversions.${network}
    COMMAND ${PROJECT_SOURCE_DIR}/tests/installed_python clients
            ${CMAKE_CURRENT_SOURCE_DIR}/conversions.py ${network})
  set_tests_properties(conversions.${network} PROPERTIES
    LABELS conversions TIMEOUT 1800 ENVIRONMENT LOCKSTEP=$<TARGET_FILE:lockstep>)
endforeach()

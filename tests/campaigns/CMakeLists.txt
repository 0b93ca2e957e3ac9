find_package(Python3 REQUIRED COMPONENTS Interpreter)

# add_campaign_test(NAME LABEL): NAME_test.py, which drives the real command line.
function(add_campaign_test name label)
  add_test(NAME campaigns.${name}
    COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/${name}_test.py)
  set_tests_properties(campaigns.${name} PROPERTIES
    LABELS ${label} ENVIRONMENT LOCKSTEP=$<TARGET_FILE:lockstep_planted>)
endfunction()

foreach(name IN ITEMS usage commands bench baseline survival shards released
    unfinished support user_models stale_entries loaded_models adapter_details known_faults against
    repro causes shared_faults fusions deep_models steps pieces native_nodes)
  add_campaign_test(${name} campaigns)
endforeach()
foreach(name IN ITEMS convert limits round_trip tensor_files)
  add_campaign_test(${name} converters)
endforeach()
add_campaign_test(adapters campaigns)
add_campaign_test(fuzz fuzz)
add_campaign_test(conform conform)
add_test(NAME campaigns.conform_on_every_instruction_set
  COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/conform_test.py -k every_instruction_set)
set_tests_properties(campaigns.conform_on_every_instruction_set PROPERTIES
  LABELS long ENVIRONMENT "LOCKSTEP=$<TARGET_FILE:lockstep_planted>;LOCKSTEP_LONG=1")
add_campaign_test(real_sizes long)
add_campaign_test(slurm slurm)
add_campaign_test(setup install)

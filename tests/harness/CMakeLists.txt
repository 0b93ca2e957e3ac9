add_unit_tests(harness_test
  SOURCES
    field_cases_test.cc forked_call_test.cc job_test.cc main.cc known_in_region_test.cc
    reducer_test.cc refusals_test.cc sampling_test.cc shipped_baseline_test.cc spliced_file_test.cc
    whole_graph_test.cc
  LIBRARIES lockstep_harness)

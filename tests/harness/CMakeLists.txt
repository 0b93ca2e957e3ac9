add_unit_tests(harness_test
  SOURCES builtin_baseline_test.cc field_cases_test.cc k_rule_test.cc main.cc prober_test.cc
          reducer_test.cc
  LIBRARIES lockstep_harness)

lockstep_add_library(verdict
  SOURCES
    fault.cc judge.cc long_sum_check.cc run_plan.cc sequence.cc stored_outputs.cc ulp_errors.cc
    whole_graph.cc
  USES runner shrink spread)

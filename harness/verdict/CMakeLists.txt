lockstep_add_library(verdict
  SOURCES
    error_ratio.cc fault.cc judge.cc run_plan.cc stored_outputs.cc ulp_errors.cc whole_graph.cc
  USES runner shrink)

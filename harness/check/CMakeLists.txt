lockstep_add_library(check
  SOURCES
    exposures.cc locate.cc model_checker.cc model_findings.cc model_under_check.cc production.cc
    segment_judge.cc
  USES triage formats)

lockstep_add_library(baseline SOURCES baseline.cc pattern.cc USES report_model)

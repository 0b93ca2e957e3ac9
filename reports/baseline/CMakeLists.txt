lockstep_add_library(baseline COLD SOURCES baseline.cc pattern.cc USES report_model)

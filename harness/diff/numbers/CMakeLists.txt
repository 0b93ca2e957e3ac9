lockstep_add_library(diff_numbers SOURCES numbers.cc USES exporter random)

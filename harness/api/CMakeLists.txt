lockstep_add_library(api SOURCES registry.cc stopwatch.cc USES specs)

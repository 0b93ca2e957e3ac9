lockstep_add_library(conversion_passes COLD
  SOURCES erf.cc graph_copy.cc integer_operators.cc
  USES exporter)

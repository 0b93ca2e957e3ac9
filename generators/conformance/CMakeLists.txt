lockstep_add_library(conformance COLD
  SOURCES invalid_nodes.cc node_classes.cc suite.cc
  USES graphs)

lockstep_add_library(ir
  SOURCES decompose.cc graph.cc graph_text.cc spelling.cc
  USES ops)

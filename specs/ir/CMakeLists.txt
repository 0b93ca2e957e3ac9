lockstep_add_library(ir
  SOURCES graph.cc graph_text.cc spelling.cc
  USES ops)

lockstep_add_library(ir HOT
  SOURCES graph.cc graph_text.cc spelling.cc
  USES ops)

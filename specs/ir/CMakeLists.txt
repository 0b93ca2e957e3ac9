lockstep_add_library(ir
  SOURCES decompose.cc graph.cc graph_text.cc model.cc regions.cc spelling.cc support.cc
  USES ops)

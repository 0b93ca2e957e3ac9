lockstep_add_library(steps
  SOURCES open_graph.cc random_steps.cc
  USES shrink)

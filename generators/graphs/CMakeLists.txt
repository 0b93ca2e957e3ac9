lockstep_add_library(graphs
  SOURCES
    choices.cc form_rules.cc generator.cc node_context.cc partial_graph.cc patterns.cc profile.cc
    composite_operands.cc rules_composites.cc rules_compute.cc rules_control_flow.cc
    rules_elementwise.cc rules_indexing.cc rules_movement.cc rules_selection.cc rules_spatial.cc
  USES random exporter)

lockstep_add_library(ops
  SOURCES
    attributes.cc contract.cc op.cc op_table.cc operand_types.cc rules.cc shape_rules_compute.cc
    shape_rules_indexing.cc shape_rules_movement.cc shape_rules_norms.cc shape_rules_spatial.cc
    signature.cc window.cc
  USES types)

lockstep_add_library(ops
  SOURCES
    attributes.cc composite.cc composites/attention.cc composites/blocks.cc composites/einsum.cc
    composites/fused.cc composites/recurrent.cc composites/sequences.cc composites/table.cc
    contract.cc decomposition.cc op.cc op_table.cc operand_types.cc rules.cc shape_rules_compute.cc
    shape_rules_dynamic.cc shape_rules_indexing.cc shape_rules_movement.cc shape_rules_norms.cc
    shape_rules_spatial.cc signature.cc window.cc
  USES types)
set_target_properties(lockstep_ops PROPERTIES UNITY_BUILD_BATCH_SIZE 0)

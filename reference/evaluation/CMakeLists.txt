lockstep_add_library(reference HOT
  SOURCES
    allowed_outputs.cc composite_bounds.cc domain.cc evaluate.cc flatten.cc folded_sum.cc fusion.cc
    no_ops.cc picks.cc quantized_fusion.cc requantization.cc specialize.cc
  USES reference_kernels)

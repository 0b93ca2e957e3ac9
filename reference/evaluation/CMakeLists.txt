lockstep_add_library(reference HOT
  SOURCES
    allowed_outputs.cc composite_bounds.cc domain.cc evaluate.cc folded_sum.cc fusion.cc quantized_fusion.cc
    requantization.cc
  USES reference_kernels)

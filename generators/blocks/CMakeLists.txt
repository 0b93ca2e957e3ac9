lockstep_add_library(blocks COLD
  SOURCES activations.cc blocks.cc draws.cc images.cc norms.cc tensors.cc transformers.cc
  USES graphs)

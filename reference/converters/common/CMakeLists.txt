lockstep_add_library(exporter
  SOURCES
    constants.cc legalize.cc listing.cc rewriter.cc rewrites/dtypes.cc rewrites/elementwise.cc
    rewrites/movement.cc rewrites/norms.cc rewrites/products.cc rewrites/reductions.cc
    rewrites/rewrites.cc
  USES reference)

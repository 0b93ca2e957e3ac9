lockstep_add_library(shrink
  SOURCES
    editable_case.cc other_steps.cc refit.cc resized.cc subgraph.cc variants_regions.cc
    variants_shapes.cc variants_steps.cc variants_structure.cc variants_values.cc
  USES graphs)
# GCC 15 mistakes std::generator's own operator new and delete for a mismatched pair.
target_compile_options(lockstep_shrink PRIVATE -Wno-mismatched-new-delete)

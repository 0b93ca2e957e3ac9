lockstep_add_layer(
  SOURCES
    draft.cc
    form_rules.cc
    generator.cc
    patterns.cc
    profile.cc
    refit.cc
    rules_compute.cc
    rules_elementwise.cc
    rules_movement.cc
    shapes.cc
    site.cc
    sketch.cc
    subgraph.cc
    values.cc
    variants_shapes.cc
    variants_structure.cc
    variants_values.cc
  USES specs reference)
# GCC 15 mistakes std::generator's own operator new and delete for a mismatched pair.
set_source_files_properties(variants_shapes.cc variants_structure.cc variants_values.cc PROPERTIES
  COMPILE_OPTIONS -Wno-mismatched-new-delete)

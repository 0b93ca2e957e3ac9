lockstep_add_layer(
  SOURCES
    draft.cc
    form_rules.cc
    generator.cc
    patterns.cc
    profile.cc
    rules_compute.cc
    rules_elementwise.cc
    rules_movement.cc
    shapes.cc
    site.cc
    values.cc
  USES specs reference)

lockstep_add_library(exporter
  SOURCES
    constants.cc control_flow.cc flat_model.cc formula_search.cc formulas.cc fusion.cc legalize.cc
    lowering.cc node_view.cc open_sizes.cc queries.cc rewriter.cc symbol.cc
    rewrites/dtypes.cc rewrites/elementwise.cc rewrites/movement.cc rewrites/norms.cc
    rewrites/optional.cc rewrites/products.cc rewrites/reductions.cc rewrites/rewrites.cc
    write_options.cc
  USES reference)
set_target_properties(lockstep_exporter PROPERTIES UNITY_BUILD_BATCH_SIZE 0)

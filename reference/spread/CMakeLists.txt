lockstep_add_library(spread HOT
  SOURCES
    estimate.cc estimate_elementwise.cc estimate_products.cc estimate_rows.cc long_sums.cc
    perturbed_node.cc perturbed_runs.cc spread.cc tiled_product.cc
  USES reference)

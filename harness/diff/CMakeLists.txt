add_subdirectory(numbers)

lockstep_add_library(diff COLD
  SOURCES
    compare.cc dither.cc expected_error.cc explanation.cc interface.cc layers.cc lookahead.cc
    matcher.cc network.cc pairing.cc weights.cc
  USES diff_numbers formats report_writers spread)

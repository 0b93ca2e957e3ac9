lockstep_add_library(runtime_under_test
  SOURCES
    executable.cc fold_batch_norm.cc fuse_rows.cc integers.cc layout.cc passes.cc products.cc
    program.cc reuse_buffers.cc runtime.cc session.cc simplify.cc
  USES runtime_kernels)

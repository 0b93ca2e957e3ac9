lockstep_add_library(types HOT
  SOURCES dtype.cc error.cc scalars.cc shape.cc tensor.cc tensor_type.cc)

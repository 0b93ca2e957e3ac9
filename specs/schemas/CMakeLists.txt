lockstep_add_library(schemas USES types)

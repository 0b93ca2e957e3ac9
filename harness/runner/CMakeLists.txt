lockstep_add_library(runner
  SOURCES
    features.cc messages.cc refusals.cc runner.cc serve.cc spliced_file.cc support_probe.cc user_model.cc worker.cc
  USES api process graphs)
lockstep_add_flatbuffer(lockstep_runner worker)

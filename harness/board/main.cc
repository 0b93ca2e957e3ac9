#include "harness/board/serve_runtime.h"

int main(int argc, char** argv) {
  return lockstep::ServeRuntime(std::span(argv, argc), lockstep::runtime::StandardPipeline());
}

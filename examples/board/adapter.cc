// A vendor's adapter in C++. Its "runtime" takes any model for the negation of one f32 tensor.
#include "lockstep_adapter.h"

namespace {

lockstep_adapter::Tensors Negate(const lockstep_adapter::Tensors& inputs) {
  lockstep_adapter::Tensor y = inputs.at(0);
  if (y.dtype != "f32") throw lockstep_adapter::Unsupported("it has only f32");
  for (size_t last = 3; last < y.bytes.size(); last += 4) y.bytes[last] ^= 0x80;
  return {y};
}

}  // namespace

int main() {
  // A real one loads request.model here, and returns a function that runs it.
  const auto load = [](lockstep_adapter::Request& /*request*/) { return Negate; };
  return lockstep_adapter::Serve(load, {"1.0", {}, false});
}

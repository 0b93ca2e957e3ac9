// lockstep_runner with one fault, in the tile that only NEON's dot products have.
#include <algorithm>

#include "harness/board/serve_runtime.h"

namespace lockstep::runtime {
namespace {

constexpr std::string_view kTile = "signed_quads";

// That tile takes four steps at a time, and here forgets a last one that is left over.
void LosesLastStep(const simd::PanelProduct& product) {
  simd::PanelProduct shorter = product;
  if (product.run_length > 4 && product.run_length % 4 == 1) --shorter.run_length;
  FindInstructionSet("neon_dotprod").products.Find(kTile, DType::kI8)(shorter);
}

Kernel FaultyKernel(const Operation& operation, InstructionSet isa) {
  const auto row =
      std::ranges::find(isa.products.rows, kTile, &simd::Row<simd::ProductRoutine>::name);
  if (row != isa.products.rows.end()) row->by_lane.fill(LosesLastStep);
  return SelectKernel(operation, isa);
}

}  // namespace
}  // namespace lockstep::runtime

int main(int argc, char** argv) {
  return lockstep::ServeRuntime(
      std::span(argv, argc),
      {lockstep::runtime::StandardPipeline().passes, lockstep::runtime::FaultyKernel});
}

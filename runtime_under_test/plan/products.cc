// The passes that speed up matmul and conv.
#include <algorithm>
#include <utility>

#include "runtime_under_test/kernels/products/product.h"
#include "runtime_under_test/plan/integers.h"
#include "runtime_under_test/plan/passes.h"
#include "specs/ops/operand_types.h"

namespace lockstep::runtime {
namespace {

// Whether `user`, which reads the product's result as that operand, can join its epilogue.
using Fusable = std::function<bool(const Program& program, const Operation& product,
                                   const Step& user, size_t operand)>;

bool HasFiltersLast(const Operation& product) {
  return product.op == Op::kMatMul || product.channels_last;
}

// Whether the other operand holds one element, or one for each column or channel of the product.
bool IsPerFilter(const Operation& product, const TensorType& other) {
  if (other.element_count() == 1) return true;
  // Broadcasting aligns the last axes.
  const int64_t axis =
      HasFiltersLast(product) ? other.rank() - 1 : other.rank() - product.results[0].rank() + 1;
  return axis >= 0 && other.shape[axis] == other.element_count();
}

// A quantised add rounds in its own way, so it stays a step.
bool IsBias(const Program& /*program*/, const Operation& product, const Step& user,
            size_t operand) {
  return OpSet{Op::kAdd, Op::kMul}.contains(user.operation.op) && !product.rescales() &&
         IsPerFilter(product, user.operation.operands[1 - operand]);
}

bool IsResidual(const Program& /*program*/, const Operation& product, const Step& user,
                size_t operand) {
  return user.operation.op == Op::kAdd && !product.rescales() && HasFiltersLast(product) &&
         user.operation.operands[1 - operand] == product.results[0];
}

bool IsActivation(const Program& program, const Operation& product, const Step& user,
                  size_t operand) {
  using enum Op;
  // These can work on stored integers, since a fused operator keeps its operand's quantisation.
  constexpr OpSet kClamps = {kRelu, kClamp};
  constexpr OpSet kCurves = {kLeakyRelu, kPrelu,     kElu,  kSigmoid,  kHardSigmoid,
                             kSilu,      kHardSwish, kGelu, kSoftplus, kTanh};
  const OpSet fusable = product.rescales() ? kClamps : kClamps | kCurves;
  if (operand != 0 || !fusable.contains(user.operation.op)) return false;
  if (user.operation.op == kPrelu) return IsPerFilter(product, user.operation.operands[1]);
  for (size_t i = 1; i < user.operands.size(); ++i) {
    if (!program.IsConstant(user.operands[i]) || user.operation.operands[i].element_count() != 1)
      return false;
  }
  return true;
}

// The fused step takes the user's place, because only there are all its operands sure to exist.
void Absorb(Step& product, Step& user, size_t operand) {
  FusedOp fused = {user.operation.op, user.operation.attributes};
  for (size_t i = 0; i < user.operands.size(); ++i) {
    if (i == operand) continue;
    fused.operands.push_back(product.operands.size());
    product.operands.push_back(user.operands[i]);
    product.operation.operands.push_back(user.operation.operands[i]);
  }
  product.operation.epilogue.push_back(std::move(fused));
  product.operation.results = std::move(user.operation.results);
  user.operation = std::move(product.operation);
  user.operands = std::move(product.operands);
  product.results.clear();
}

void Fuse(Program& program, const Fusable& fusable) {
  const std::vector<int> uses = program.CountUses();
  // For each slot, the matmul or conv that writes it for a single reader.
  std::vector<Step*> products(program.slots.size());
  for (Step& step : program.steps) {
    for (size_t i = 0; i < step.operands.size(); ++i) {
      Step* product = products[step.operands[i]];
      if (!product) continue;
      // A removed view, or broadcasting, may have given the sums another shape or quantisation.
      const TensorType& sums = product->operation.results[0];
      const bool keeps_type =
          step.operation.op == Op::kQuantize || step.operation.results[0] == sums;
      if (step.operation.operands[i] != sums || !keeps_type) continue;
      if (!fusable(program, product->operation, step, i)) continue;
      Absorb(*product, step, i);
      break;
    }
    const bool is_product = kWeightedOps.contains(step.operation.op);
    if (is_product && uses[step.results[0]] == 1) products[step.results[0]] = &step;
  }
  program.EraseStepsWithoutResults();
}

}  // namespace

void FuseBias(Program& program, const Backend& /*backend*/) { Fuse(program, IsBias); }

void FuseResidual(Program& program, const Backend& /*backend*/) { Fuse(program, IsResidual); }

void FuseActivation(Program& program, const Backend& /*backend*/) { Fuse(program, IsActivation); }

void FuseQuantize(Program& program, const Backend& backend) {
  Fuse(program, [&](const Program& /*program*/, const Operation& product, const Step& user,
                    size_t /*operand*/) {
    const Operation& next = user.operation;
    return next.op == Op::kQuantize && next.attributes.Chosen<Ties>(Attr::kTies) != Ties::kAway &&
           IsScaledByte(next.results[0]) && TakesQuantize(product, backend.isa);
  });
}

void UseWinograd(Program& program, const Backend& /*backend*/) {
  for (auto& [operation, operands, results] : program.steps) {
    operation.winograd =
        operation.op == Op::kConv && program.IsConstant(operands[1]) && SuitsWinograd(operation);
  }
}

void PrepackWeights(Program& program, const Backend& backend) {
  std::vector<int> uses = program.CountUses();
  for (auto& [operation, operands, results] : program.steps) {
    if (!kWeightedOps.contains(operation.op) || !program.IsConstant(operands[1])) continue;
    if (!TakesPackedWeights(operation)) continue;
    Slot& stored = program.slots[operands[1]];
    PackedWeights packed = PackWeights(operation, stored.constant, backend.isa);
    if (--uses[operands[1]] == 0) stored.Own(nullptr);
    operation.packed_weights = std::exchange(operation.operands[1], {DType::kU8, {packed.size}});
    operands[1] = program.AddSlot(operation.operands[1]);
    program.slots.back().Own(std::move(packed.bytes));
  }
}

void Parallelize(Program& program, const Backend& backend) {
  // Handing work to another core takes about as long as computing so many results.
  constexpr int64_t kFewestResults = 512;
  for (Step& step : program.steps) {
    if (step.operation.results[0].element_count() >= kFewestResults)
      step.operation.threads = backend.threads;
  }
}

}  // namespace lockstep::runtime

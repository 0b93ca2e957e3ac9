#include "runtime_under_test/converters/mslite/call.h"

#include <limits>

#include "runtime_under_test/converters/mslite/tensors.h"

namespace lockstep::runtime::mslite {

Call::Call(Importer& importer, const Container& model, const StoredNode& node, Op row_op,
           std::span<const std::optional<ValueId>> values)
    : to(importer),
      op(row_op),
      model_(model),
      node_(node),
      values_(values),
      attributes_(node.attributes) {
  for (uint32_t index : node.outputs) results.push_back(DeclaredTypeOf(*model.tensors[index]));
}

ValueId Call::Operand(size_t i, int64_t channel_axis) {
  if (i >= operand_count()) Fail("it lacks input {}", i);
  if (i >= node_.inputs.size()) return added_[i - node_.inputs.size()];
  const uint32_t index = node_.inputs[i];
  if (values_[index]) return *values_[index];
  const msl::Tensor& tensor = *model_.tensors[index];
  if (!HoldsConstant(tensor)) Fail("tensor {} is used before anything gives it a value", index);
  const ValueId constant =
      to.Constant(DecodeConstant(tensor, channel_axis, node_.weights_only), NameOf(tensor));
  // A model that was saved in half precision still computes in single.
  const bool widens = to.DTypeOf(constant) == DType::kF16 && op != Op::kCast &&
                      results.front().dtype != DType::kF16;
  return widens ? to.Constant(to.Known(Cast(to, constant, DType::kF32)), NameOf(tensor)) : constant;
}

Values Call::Operands() {
  Values operands;
  for (size_t i = 0; i < operand_count(); ++i) operands.push_back(Operand(i));
  return operands;
}

ValueId Call::Image(size_t i) {
  const ValueId x = Operand(i);
  if (to.RankOf(x) != 4) Fail("input {} is {}, and not of rank 4", i, to.TypeOf(x));
  return ChannelsFirst(to, x);
}

ValueId Call::Compute(Op computed, Values operands, Attributes attributes) {
  return runtime::Compute(to, computed, std::move(operands), std::move(attributes),
                          results.front());
}

ValueId Call::Weighted(Op product, ValueId x, ValueId weights, Attributes attributes) {
  Values operands = {x, weights};
  if (operand_count() > 2) {
    // Integer kernels add the bias to the products as it is stored, whatever its scale.
    const bool in_steps = to.IsQuantized(x) && to.IsQuantized(weights) && !node_.weights_only;
    operands.push_back(Reshape(to, in_steps ? Stored(2) : Operand(2), {-1}));
  }
  return Compute(product, std::move(operands), std::move(attributes));
}

ValueId Call::Activated(ValueId x, msl::ActivationType fused) {
  using enum msl::ActivationType;
  if (fused == None) return x;
  if (fused != Relu && fused != Relu6) {
    Fail("the activation {} cannot be fused", int{std::to_underlying(fused)});
  }
  return Clamped(to, Represented(to, x, results.front()), 0,
                 fused == Relu ? std::numeric_limits<double>::infinity() : 6);
}

ValueId Call::Affine(ValueId x, double scale, double shift) {
  if (scale != 1) x = to.Add(Op::kMul, {x, ScalarLike(to, x, scale)});
  return shift == 0 ? x : to.Add(Op::kAdd, {x, ScalarLike(to, x, shift)});
}

}  // namespace lockstep::runtime::mslite

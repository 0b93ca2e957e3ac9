// Normalisations. Ours compute in f32 at least, which meets any `stash_type`.
#include "runtime_under_test/converters/common/term.h"
#include "runtime_under_test/converters/onnx/call.h"

namespace lockstep::runtime::onnx_reader {
namespace {

double Epsilon(Call& call) {
  call.Ignore({"stash_type"});
  return call.Real("epsilon", 1e-5F);
}

// Parameters may have another dtype than the data. Then all are widened, and the result rounded.
ValueId Normalized(Call& call, Values operands, Attributes attributes, DType result) {
  Importer& to = call.to;
  DTypeSet dtypes;
  for (ValueId id : operands) dtypes.Insert(to.DTypeOf(id));
  if (dtypes != DTypeSet{call.dtype()}) {
    const DType wide = dtypes.contains(DType::kF64) ? DType::kF64 : DType::kF32;
    for (ValueId& id : operands) id = Cast(to, id, wide);
  }
  return Cast(to, to.Add(call.op, std::move(operands), std::move(attributes)), result);
}

// Scale and bias may have any shape that broadcasts to the data's.
ValueId OverLastAxes(Call& call, int64_t axis, double epsilon, DType result) {
  Importer& to = call.to;
  const Attributes attributes = {{Attr::kAxis, axis}, {Attr::kEpsilon, epsilon}};
  const Shape shape = call.shape();
  const Shape row(shape.begin() + axis, shape.end());
  const Values operands = call.Inputs();
  const auto fits_row = [&](ValueId id) { return to.ShapeOf(id) == row; };
  if (std::all_of(operands.begin() + 1, operands.end(), fits_row)) {
    return Normalized(call, operands, attributes, result);
  }
  Term y(to, to.Add(call.op, {Widened(to, call[0])}, attributes));
  const auto parameter = [&](size_t i) {
    return Term(to, BroadcastTo(to, call[i], shape)).As(y.dtype());
  };
  y = y * parameter(1);
  return (call.Has(2) ? y + parameter(2) : y).As(result).id;
}

Values LayerNormalization(Call& call) {
  const int64_t axis = call.Axis(-1);
  const DType stash = ElementType(call.Int("stash_type", 1));
  const double epsilon = Epsilon(call);
  const ValueId y = OverLastAxes(call, axis, epsilon, call.dtype());
  if (call.output_count < 2) return {y};
  const Ints axes = AllAxes(call.rank(), axis);
  const Term x(call.to, Widened(call.to, call[0]));
  const Term mean = Reduce(Op::kReduceMean, x, axes);
  const Term deviation = x - mean;
  const Term variance = Reduce(Op::kReduceMean, deviation * deviation, axes);
  return {y, mean.As(stash).id, Apply(Op::kRsqrt, variance + epsilon).As(stash).id};
}

Values RmsNormalization(Call& call) {
  return {OverLastAxes(call, call.Axis(-1), Epsilon(call), call.to.DTypeOf(call[1]))};
}

Values PerChannel(Call& call) {
  return {Normalized(call, call.Inputs(), {{Attr::kEpsilon, Epsilon(call)}}, call.dtype())};
}

// It normalises by the batch's own moments, and moves the running ones towards them.
Values BatchNormalizationInTraining(Call& call) {
  Importer& to = call.to;
  Ints axes = AllAxes(call.rank());
  std::erase(axes, 1);
  const Term x(to, Widened(to, call[0]));
  const Term deviation = x - Reduce(Op::kReduceMean, x, axes);
  const Term mean = Reduce(Op::kReduceMean, x, axes, false);
  const Term variance = Reduce(Op::kReduceMean, deviation * deviation, axes, false);
  const double momentum = call.Real("momentum", 0.9F);
  const auto running = [&](size_t input, Term now) {
    const Term before(to, call[input]);
    return (before.As(x.dtype()) * momentum + now * (1 - momentum)).As(before.dtype()).id;
  };
  return {Normalized(call, {call[0], call[1], call[2], mean.id, variance.id},
                     {{Attr::kEpsilon, Epsilon(call)}}, call.dtype()),
          running(3, mean), running(4, variance)};
}

Values BatchNormalization(Call& call) {
  if (call.Flag("training_mode")) return BatchNormalizationInTraining(call);
  if (call.output_count > 1) Fail("unsupported: training before opset 14");
  // Without `spatial` the parameters have more axes, which our operator refuses.
  call.Ignore({"momentum", "spatial"});
  return PerChannel(call);
}

Values GroupNormalization(Call& call) {
  Importer& to = call.to;
  const int64_t groups = call.Int("num_groups");
  Values operands = call.Inputs();
  // Opset 18 had a scale and a bias for each group, not for each channel.
  if (call.opset < 21 && call.rank() >= 2 && groups > 0) {
    for (ValueId& id : std::span(operands).subspan(1)) {
      id = Reshape(to, Tile(to, Reshape(to, id, {groups, 1}), {1, call.shape()[1] / groups}), {-1});
    }
  }
  return {Normalized(call, operands, {{Attr::kGroups, groups}, {Attr::kEpsilon, Epsilon(call)}},
                     call.dtype())};
}

// A window of even size reaches further up the channels in ONNX, and further down in ours.
Values LocalResponse(Call& call) {
  const int64_t size = call.Int("size");
  const Ints mirrored = size % 2 == 0 ? Ints{1} : Ints{};
  const ValueId y = call.to.Add(Op::kLocalResponseNorm, {Reverse(call.to, call[0], mirrored)},
                                {{Attr::kSize, size},
                                 {Attr::kAlpha, call.Real("alpha", 1e-4F)},
                                 {Attr::kBeta, call.Real("beta", 0.75F)},
                                 {Attr::kBias, call.Real("bias", 1)}});
  return {Reverse(call.to, y, mirrored)};
}

Values LpNormalization(Call& call) {
  const int64_t p = call.Int("p", 2);
  if (p != 1 && p != 2) Fail("p is {}, not 1 or 2", p);
  const Term x(call.to, Widened(call.to, call[0]));
  const Term sum = Reduce(Op::kReduceSum, p == 1 ? Apply(Op::kAbs, x) : x * x, {call.Axis(-1)});
  const Term y = x / (p == 1 ? sum : Apply(Op::kSqrt, sum));
  return {Select(Apply(Op::kEqual, sum, 0), x.Number(0), y).As(call.dtype()).id};
}

}  // namespace

std::span<const Operator> NormOperators() {
  using enum Op;
  static constexpr auto kTable = std::to_array<Operator>({
      // ONNX Runtime's optimiser writes it in opsets before 17 too.
      {"LayerNormalization", 1, 2, 3, kFloats, LayerNormalization, kLayerNorm},
      {"RMSNormalization", 23, 2, 2, kFloats, RmsNormalization, kRmsNorm},
      {"GroupNormalization", 18, 3, 3, kFloats, GroupNormalization, kGroupNorm},
      {"InstanceNormalization", 1, 3, 3, kFloats, PerChannel, kInstanceNorm},
      {"BatchNormalization", 7, 5, 5, kFloats, BatchNormalization, kBatchNorm},
      {"LRN", 1, 1, 1, kFloats, LocalResponse},
      {"LpNormalization", 1, 1, 1, kFloats, LpNormalization},
  });
  return kTable;
}

}  // namespace lockstep::runtime::onnx_reader

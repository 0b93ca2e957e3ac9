#include <algorithm>
#include <limits>

#include "runtime_under_test/converters/pytorch/operators.h"

namespace lockstep::runtime::pytorch {
namespace {

// f16 and bf16 data may have f32 parameters, and is then normalised in f32.
DType NormDType(const Call& c) {
  const bool mixed = std::ranges::any_of(c.arguments, [&](const Datum& argument) {
    return argument.Is<ValueId>() && c.to.DTypeOf(std::get<ValueId>(argument)) != c.dtype();
  });
  return mixed ? Working(c.dtype()) : c.dtype();
}

// A parameter that is None is left out, unless one after it needs its place.
ValueId Normalize(const Call& c, Op op, const Shape& shape, std::vector<Datum> parameters,
                  Attributes attributes) {
  const DType dtype = NormDType(c);
  while (!parameters.empty() && parameters.back().IsNone()) parameters.pop_back();
  std::vector operands = {Cast(c.to, c.x(), dtype)};
  for (const Datum& parameter : parameters) {
    const Datum neutral = operands.size() == 1 ? 1 : 0;
    operands.push_back(parameter.IsNone()
                           ? BroadcastTo(c.to, Converted(c.to, neutral, dtype), shape)
                           : Converted(c.to, parameter, dtype));
  }
  // Only rms_norm may have none.
  const double least = c.dtype() == DType::kF64 ? std::numeric_limits<double>::epsilon()
                                                : std::numeric_limits<float>::epsilon();
  attributes.Set(Attr::kEpsilon, c.RealOr("eps", least));
  return Cast(c.to, c.to.Add(op, std::move(operands), std::move(attributes)), c.dtype());
}

template <Op kOp>
ValueId OverLastAxes(const Call& c) {
  const Shape shape = c.IntList("normalized_shape");
  const Shape whole = c.shape();
  const int64_t axis = c.rank() - std::ssize(shape);
  if (axis < 0 || !std::ranges::equal(std::span(whole).subspan(axis), shape)) {
    Fail("{} does not end in {}", whole, shape);
  }
  return Normalize(c, kOp, shape, {c["weight"], c["bias"]}, {{Attr::kAxis, axis}});
}

Shape ChannelShape(const Call& c) { return {c.shape()[PositiveAxis(1, c.rank())]}; }

ValueId ByGroups(const Call& c) {
  return Normalize(c, Op::kGroupNorm, ChannelShape(c), {c["weight"], c["bias"]},
                   {{Attr::kGroups, c.Int(c.Has("group") ? "group" : "num_groups")}});
}

ValueId ByBatch(const Call& c) {
  std::vector parameters = {c["weight"], c["bias"], c["running_mean"], c["running_var"]};
  if (c.Flag("training")) {
    if (c.Has("running_mean")) RefuseTrainingMode("batch_norm");
    // With the batch's own statistics, it is instance_norm of one image that holds the whole batch.
    Call joined = c;
    const ValueId by_channel = MoveAxis(c.to, c.x(), 1, 0);
    const Shape shape = c.to.TypeOf(by_channel).shape;
    joined.arguments[0] =
        Reshape(c.to, by_channel, {1, shape[0], ElementCount(std::span(shape).subspan(1))});
    const ValueId y = Normalize(joined, Op::kInstanceNorm, ChannelShape(c), parameters, {});
    return MoveAxis(c.to, Reshape(c.to, y, shape), 0, 1);
  }
  return Normalize(c, Op::kBatchNorm, ChannelShape(c), parameters, {});
}

ValueId ByInstance(const Call& c) {
  if (!c.Flag("use_input_stats")) return ByBatch(c);
  if (c.Has("running_mean")) RefuseTrainingMode("instance_norm");
  return Normalize(c, Op::kInstanceNorm, ChannelShape(c), {c["weight"], c["bias"]}, {});
}

template <ValueId (*kNorm)(const Call&)>
Datum WithStatistics(const Call& c) {
  const Unavailable saved = {StrFormat("the statistics that {} saves", c.statement.kind)};
  return MakeList({kNorm(c), saved, saved});
}

}  // namespace

Operators NormOperators() {
  return {
      {"layer_norm", OverLastAxes<Op::kLayerNorm>},
      {"native_layer_norm", WithStatistics<OverLastAxes<Op::kLayerNorm>>},
      {"rms_norm", OverLastAxes<Op::kRmsNorm>},
      {"group_norm", ByGroups},
      {"native_group_norm", WithStatistics<ByGroups>},
      {"batch_norm", ByBatch},
      {"native_batch_norm _native_batch_norm_legit _native_batch_norm_legit_no_training",
       WithStatistics<ByBatch>},
      {"instance_norm", ByInstance},
  };
}

}  // namespace lockstep::runtime::pytorch

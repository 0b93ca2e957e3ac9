#include <algorithm>
#include <ranges>

#include "reference/converters/tflite/emitter.h"
#include "specs/types/scalars.h"

namespace lockstep::tflite {
namespace {

// TFLite has no negative indices, so this adds the axis's length to those in operand k. `lengths`
// repeats along the operand's last axis.
TensorIndex FromStart(const Emitter& e, size_t k, const Ints& lengths) {
  const TensorType& type = e.TypeOf(k);
  if (type.element_count() == 0) return e.In(k);
  if (e.ConstantOf(k)) {
    std::vector<double> indices = ReadScalars<double>(*e.ConstantOf(k));
    for (auto [i, index] : std::views::enumerate(indices)) {
      if (index < 0) index += static_cast<double>(lengths[i % lengths.size()]);
    }
    return e.Constant(MakeTensor(type, indices));
  }
  // FLOOR_MOD broadcasts only up to four axes.
  const Shape rows = {type.element_count() / std::ssize(lengths), std::ssize(lengths)};
  const TensorIndex moduli = e.Constant(IntegerTensor(lengths, type.dtype));
  return e.Reshape(
      e.Add({Code::FLOOR_MOD}, {e.Reshape(e.In(k), rows), moduli}, type.WithShape(rows)),
      type.shape);
}

TensorIndex IndicesOnAxis(const Emitter& e) { return FromStart(e, 1, {e.x.shape[e.axis()]}); }

TensorIndex IndexRows(const Emitter& e, size_t k) {
  return FromStart(e, k, {e.x.shape.begin(), e.x.shape.begin() + e.TypeOf(k).shape.back()});
}

Tensors Gather(const Emitter& e) {
  return e.Emit({e.In(0), IndicesOnAxis(e)},
                OptionsOf(wire::CreateGatherOptions, e.Axis(e.axis()), 0));
}

UnsupportedReason LooksUpRows(const NodeView& v) {
  return Unless(v.axis() == 0 && v.x.dtype == DType::kF32 && v.x.rank() >= 2 &&
                    v.TypeOf(1).rank() == 1 && v.TypeOf(1).dtype == DType::kI32,
                "it does not look up rows");
}

Tensors EmbeddingLookup(const Emitter& e) { return e.Emit({IndicesOnAxis(e), e.In(0)}); }

UnsupportedReason GathersInRows(const NodeView& v) {
  const int64_t last = v.x.rank() - 1;
  return Unless(v.axis() == last && std::ranges::equal(std::span(v.x.shape).first(last),
                                                       std::span(v.y.shape).first(last)),
                "GATHER picks elements only from whole rows");
}

Tensors GatherInRows(const Emitter& e) {
  return e.Emit({e.In(0), IndicesOnAxis(e)},
                OptionsOf(wire::CreateGatherOptions, e.Axis(e.axis()), /*batch_dims=*/e.axis()),
                e.axis() > 0 ? 5 : 1);
}

Tensors GatherNd(const Emitter& e) { return e.Emit({e.In(0), IndexRows(e, 1)}); }

UnsupportedReason AddsUpdates(const NodeView& v) {
  return Unless(v.attributes.Chosen<Reduction>(Attr::kReduction) == Reduction::kAdd,
                "SCATTER_ND only adds");
}

// SCATTER_ND adds its updates to zeros, and takes its indices as an i32 matrix.
Tensors ScatterNd(const Emitter& e) {
  const int64_t depth = e.TypeOf(2).shape.back();
  Shape slices = {e.TypeOf(2).element_count() / depth};
  slices.append_range(std::span(e.x.shape).subspan(depth));
  TensorIndex indices = e.Reshape(IndexRows(e, 2), {slices.front(), depth});
  if (e.TypeOf(2).dtype != DType::kI32) indices = e.Cast(indices, DType::kI32);
  const TensorIndex sums = e.Emit({indices, e.Reshape(e.In(1), slices), e.Integers(e.x.shape)})[0];
  return {e.Add({Code::ADD, OptionsOf(wire::CreateAddOptions, wire::Activation::NONE, false)},
                {e.In(0), sums}, e.y)};
}

}  // namespace

std::span<const Row> IndexingLowerings() {
  using enum Code;
  using enum Op;
  static constexpr auto kLowerings = std::to_array<Row>({
      {{kGather}, EMBEDDING_LOOKUP, EmbeddingLookup, LooksUpRows, Respelling::kSynonyms},
      {{kGather}, GATHER, Gather},
      {{kGatherElements}, GATHER, GatherInRows, GathersInRows},
      {{kGatherNd}, GATHER_ND, GatherNd},
      {{kScatterNd}, SCATTER_ND, ScatterNd, AddsUpdates},
  });
  return kLowerings;
}

}  // namespace lockstep::tflite

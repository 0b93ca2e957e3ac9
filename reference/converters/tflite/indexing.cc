#include <algorithm>
#include <ranges>

#include "reference/converters/tflite/lowering.h"
#include "specs/types/scalars.h"

namespace lockstep::tflite {
namespace {

// The kernels refuse an index that counts from the end. `lengths` repeats along the last axis.
TensorIndex FromStart(const Emitter& e, size_t k, const Ints& lengths) {
  const TensorType& type = e.operand(k);
  if (type.element_count() == 0) return e.In(k);
  if (e.constant(k)) {
    std::vector<double> indices = ReadScalars<double>(*e.constant(k));
    for (auto [i, index] : std::views::enumerate(indices)) {
      if (index < 0) index += static_cast<double>(lengths[i % lengths.size()]);
    }
    return e.listing.AddConstant(MakeTensor(type, indices));
  }
  // FLOOR_MOD broadcasts only up to four axes.
  const Shape rows = {type.element_count() / std::ssize(lengths), std::ssize(lengths)};
  const TensorIndex moduli = e.listing.AddConstant(IntegerTensor(lengths, type.dtype));
  return e.Reshape(
      e.Add({Code::FLOOR_MOD}, {e.Reshape(e.In(k), rows), moduli}, type.WithShape(rows)),
      type.shape);
}

TensorIndex IndicesOnAxis(const Emitter& e) { return FromStart(e, 1, {e.x().shape[e.axis()]}); }

TensorIndex IndexRows(const Emitter& e, size_t k) {
  return FromStart(e, k, {e.x().shape.begin(), e.x().shape.begin() + e.operand(k).shape.back()});
}

Tensors Gather(const Emitter& e) {
  return e.Own({e.In(0), IndicesOnAxis(e)},
               OptionsOf(wire::CreateGatherOptions, e.Spelled(e.axis()), 0));
}

UnsupportedReason LooksUpRows(const Site& site) {
  return Unless(site.axis() == 0 && site.x().rank() >= 2 && site.operand(1).rank() == 1 &&
                    site.operand(1).dtype == DType::kI32,
                "it does not look up rows");
}

Tensors EmbeddingLookup(const Emitter& e) { return e.Own({IndicesOnAxis(e), e.In(0)}); }

UnsupportedReason GathersInRows(const Site& site) {
  const int64_t last = site.x().rank() - 1;
  return Unless(site.axis() == last && std::ranges::equal(std::span(site.x().shape).first(last),
                                                          std::span(site.y().shape).first(last)),
                "GATHER picks elements only from whole rows");
}

Tensors GatherInRows(const Emitter& e) {
  return e.Own({e.In(0), IndicesOnAxis(e)},
               OptionsOf(wire::CreateGatherOptions, e.Spelled(e.axis()), /*batch_dims=*/e.axis()),
               e.axis() > 0 ? 5 : 1);
}

Tensors GatherNd(const Emitter& e) { return e.Own({e.In(0), IndexRows(e, 1)}); }

UnsupportedReason AddsUpdates(const Site& site) {
  return Unless(site.attributes().Chosen<Reduction>(Attr::kReduction) == Reduction::kAdd,
                "SCATTER_ND only adds");
}

// It adds to zeros, takes only i32 indices, and needs them in rows.
Tensors ScatterNd(const Emitter& e) {
  const int64_t depth = e.operand(2).shape.back();
  Shape slices = {e.operand(2).element_count() / depth};
  slices.append_range(std::span(e.x().shape).subspan(depth));
  TensorIndex indices = e.Reshape(IndexRows(e, 2), {slices.front(), depth});
  if (e.operand(2).dtype != DType::kI32) indices = e.Cast(indices, DType::kI32);
  const TensorIndex sums = e.Own({indices, e.Reshape(e.In(1), slices), e.List(e.x().shape)})[0];
  return {e.Add({Code::ADD, OptionsOf(wire::CreateAddOptions, wire::Activation::NONE, false)},
                {e.In(0), sums}, e.y())};
}

}  // namespace

std::span<const Lowering> IndexingLowerings() {
  using enum Code;
  using enum Op;
  static constexpr auto kLowerings = std::to_array<Lowering>({
      {kGather, EMBEDDING_LOOKUP, EmbeddingLookup, LooksUpRows, Respelling::kSynonyms},
      {kGather, GATHER, Gather},
      {kGatherElements, GATHER, GatherInRows, GathersInRows},
      {kGatherNd, GATHER_ND, GatherNd},
      {kScatterNd, SCATTER_ND, ScatterNd, AddsUpdates},
  });
  return kLowerings;
}

}  // namespace lockstep::tflite

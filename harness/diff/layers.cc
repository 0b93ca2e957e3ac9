#include "harness/diff/layers.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "harness/diff/expected_error.h"
#include "harness/diff/explanation.h"
#include "harness/diff/pairing.h"
#include "specs/types/number_format.h"

namespace lockstep::diff {
namespace {

// Calibration leaves a few values outside the range, on purpose or because it did not see them.
constexpr double kMostClippedShare = 0.01;
constexpr int64_t kFewestClipped = 5;
// From this many times the expected loss, a weight that is plainly wrong makes a layer faulty.
constexpr double kDoubtfulDeviations = 1.5;
constexpr size_t kSamples = 6;

// What the quantisations at the end of a layer can hold.
struct Range {
  double low = -HUGE_VAL;
  double high = HUGE_VAL;
  double step = 0;
};

Range RangeOf(const Network& network, ValueId id) {
  Range range;
  for (;; id = network.ProducerOf(id)->operands.front()) {
    const TensorType& type = network.RealType(id);
    const Node* node = network.ProducerOf(id);
    // A dequantize with a wrong scale is a fault, so only where numbers are rounded counts.
    if (type.quantization && !type.quantization->axis && (!node || ComputesQuantized(*node))) {
      const double step = type.quantization->scales.front();
      const auto zero = static_cast<double>(type.quantization->zero_points.front());
      range = {
          std::max(range.low, (static_cast<double>(LowestInteger(type.dtype)) - zero) * step),
          std::min(range.high, (static_cast<double>(HighestInteger(type.dtype)) - zero) * step),
          std::max(range.step, step)};
    }
    if (id == network.SourceOf(id)) break;
  }
  range.high = std::max(range.low, range.high);
  return range;
}

std::string IndexText(const TensorType& type, size_t position) {
  Ints index = type.shape;
  auto rest = static_cast<int64_t>(position) / ScalarsPerElement(type.dtype);
  for (int64_t& size : index | std::views::reverse) {
    size = std::exchange(rest, rest / size) % size;
  }
  return StrFormat("{}", index);
}

// The element with the largest local error, and some that are evenly spread.
std::vector<DiffSample> SamplesOf(const TensorType& type, const Numbers& original,
                                  const Numbers& local, const Numbers& converted, size_t worst) {
  std::vector<size_t> places = {worst};
  for (size_t k = 0; k < kSamples; ++k) {
    const size_t place = (k * local.size() / kSamples + k) % local.size();
    if (!std::ranges::contains(places, place)) places.push_back(place);
  }
  std::vector<DiffSample> samples;
  for (size_t i : places) {
    samples.push_back({IndexText(type, i), StrFormat("{:.7g}", original[i]),
                       StrFormat("{:.7g}", local[i]), StrFormat("{:.7g}", converted[i])});
  }
  return samples;
}

class Measurement {
 public:
  Measurement(const Network& original, const Network& converted, Evaluation& converted_values,
              const Contract& contract)
      : original_(original),
        converted_(converted),
        values_(converted_values),
        contract_(contract) {}

  // `alone` is the original's value when the original runs by itself.
  DiffLayer Measure(const Pair& pair, const Tensor& alone) {
    const Evaluation::Given before = [&](ValueId id) -> std::optional<Tensor> {
      if (earlier_.contains(id)) return AsOriginal(original_, earlier_.at(id), values_);
      return unread_.contains(id) ? std::optional(unread_.at(id)) : std::nullopt;
    };
    const Evaluation::Given after = [&](ValueId id) {
      return starts_.contains(id) || (!converted_.ProducerOf(id) && !converted_.IsFixed(id))
                 ? std::optional(values_[id])
                 : std::nullopt;
    };
    Evaluation local(original_, before);
    Numbers expected = NumbersOf(local.Real(pair.original));
    const Numbers unforced = NumbersOf(alone);
    const Numbers got = NumbersOf(values_.Real(pair.converted), pair.layout);
    const Distance own = Between(expected, got);
    DiffLayer layer = Named(pair.original, pair.converted);
    layer.sqnr_db = Between(unforced, got).Db();
    layer.local_sqnr_db = own.Db();
    layer.paired_by = pair.paired_by;
    layer.samples = SamplesOf(alone.type(), unforced, expected, got, own.worst);
    layer.original_nodes = local.nodes();
    std::ranges::sort(layer.original_nodes);
    layer.converted_nodes = NodesOf(pair.converted);

    const Range range = RangeOf(converted_, pair.converted);
    int64_t clipped = 0;
    if (range.step > 0) {
      clipped = Clamp(expected, range.low, range.high, range.step);
      layer.local_steps = std::min(own.error / range.step, 1e30);
      layer.clipped_share = static_cast<double>(clipped) / static_cast<double>(got.size());
    }
    const double unclipped = range.step > 0 ? Between(expected, got).error : own.error;
    bool is_doubtful = false;
    // One rounding of the result needs no derivation.
    const DType dtype = alone.dtype();
    if (own.error > (HasFloatScalars(dtype) ? FormatOf(dtype).unit_roundoff * own.signal : 0)) {
      const Contract strict;
      ExpectedError of_original(original_, {pair.original}, before, strict);
      ExpectedError of_converted(converted_, {pair.converted}, after, contract_);
      const Allowance allowed = AllowanceOf(pair, of_original, local.Real(pair.original),
                                            of_converted, values_.Real(pair.converted), unclipped);
      layer.allowed_sqnr_db = Distance{own.signal, allowed.total()}.Db();
      if (allowed.quantization > allowed.rounding) layer.cause = Loss::kQuantization;
      if (own.error > allowed.total() && clipped >= kFewestClipped &&
          layer.clipped_share > kMostClippedShare) {
        layer.cause = Loss::kClipping;
      }
      if (unclipped > allowed.total()) layer.cause = Loss::kFault;
      is_doubtful =
          unclipped > allowed.rounding + allowed.quantization * kDoubtfulDeviations / kDeviations;
    }
    if (layer.cause == Loss::kClipping) {
      layer.observations.push_back(
          StrFormat("{:.1f}% of its values are outside the range from {:.4g} to {:.4g}",
                    100 * *layer.clipped_share, range.low, range.high));
    }
    Explain(original_, converted_, layer, is_doubtful);
    return layer;
  }

  // The start of a faulty layer, if the models' sizes part there.
  std::optional<DiffLayer> Resized(const DiffLayer& whole) const {
    const auto ids =
        whole.cause == Loss::kFault ? FirstResized(original_, converted_, whole) : std::nullopt;
    if (!ids) return std::nullopt;
    DiffLayer layer = Named(ids->first, ids->second);
    layer.sqnr_db = layer.local_sqnr_db = -Distance::kMostDb;
    layer.cause = Loss::kFault;
    layer.paired_by = PairedBy::kPosition;
    layer.original_nodes = {*original_.graph().values()[ids->first].producer};
    layer.converted_nodes = {*converted_.graph().values()[ids->second].producer};
    layer.observations = {
        StrFormat("its result is {} where it was {}", layer.converted_type, layer.original_type)};
    Explain(original_, converted_, layer);
    return layer;
  }

  // Later layers start from this pair.
  void Add(const Pair& pair) {
    earlier_.emplace(pair.original, pair);
    starts_.insert({pair.converted, converted_.SourceOf(pair.converted)});
  }
  // For an input that the converted model may lack.
  void AddInput(ValueId id, const Tensor& tensor) { unread_.emplace(id, Tensor(tensor).Shared()); }

 private:
  DiffLayer Named(ValueId a, ValueId b) const {
    return {.original = original_.NameOf(a),
            .converted = converted_.NameOf(b),
            .original_type = ToString(original_.RealType(a)),
            .converted_type = ToString(converted_.RealType(b))};
  }

  // Those of the converted model that lie between earlier pairs and this value.
  std::vector<NodeId> NodesOf(ValueId result) const {
    std::set<NodeId> nodes;
    for (std::vector pending = {result}; !pending.empty();) {
      const ValueId id = pending.back();
      pending.pop_back();
      const std::optional<NodeId> producer = converted_.graph().values()[id].producer;
      if (!producer || converted_.IsFixed(id) || starts_.contains(id)) continue;
      if (nodes.insert(*producer).second) pending.append_range(converted_.ProducerOf(id)->operands);
    }
    return {nodes.begin(), nodes.end()};
  }

  const Network& original_;
  const Network& converted_;
  Evaluation& values_;
  const Contract& contract_;
  std::map<ValueId, Pair> earlier_;
  std::map<ValueId, Tensor> unread_;
  std::set<ValueId> starts_;
};

}  // namespace

std::vector<DiffLayer> MeasureLayers(const Network& original, std::span<const Tensor> inputs,
                                     const Network& converted, Evaluation& converted_values,
                                     std::span<const Pair> pairs, const Contract& contract) {
  Measurement measurement(original, converted, converted_values, contract);
  Evaluation alone(original);
  for (size_t k = 0; k < inputs.size(); ++k) {
    alone.Set(original.graph().inputs()[k], inputs[k]);
    measurement.AddInput(original.graph().inputs()[k], inputs[k]);
  }
  std::vector<DiffLayer> layers;
  NodeId done = 0;
  for (const Pair& pair : pairs) {
    if (const std::optional<NodeId> producer = original.graph().values()[pair.original].producer) {
      for (; done <= *producer; ++done) {
        if (original.IsFixed(original.graph().nodes()[done].results.front())) continue;
        alone[original.graph().nodes()[done].results.front()];
        alone.Release(done);
      }
      DiffLayer layer = measurement.Measure(pair, alone.Real(pair.original));
      if (auto start = measurement.Resized(layer)) layers.push_back(*std::move(start));
      const bool in_files = original.IsInFile(pair.original) && converted.IsInFile(pair.converted);
      if (in_files || layer.cause != Loss::kRounding) layers.push_back(std::move(layer));
    }
    measurement.Add(pair);
  }
  return layers;
}

}  // namespace lockstep::diff

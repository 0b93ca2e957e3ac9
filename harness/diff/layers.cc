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
// A quarter of the error.
constexpr double kCancelledDb = 12;

bool IsMuchClipping(double share, size_t count) {
  return share > kMostClippedShare &&
         std::llround(share * static_cast<double>(count)) >= kFewestClipped;
}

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
    double unclipped = own.error;
    if (range.step > 0) {
      const int64_t clipped = Clamp(expected, range.low, range.high, range.step);
      unclipped = std::min(unclipped, Between(expected, got).error);
      layer.local_steps = std::min(own.error / range.step, 1e30);
      layer.clipped_share = static_cast<double>(clipped) / static_cast<double>(got.size());
    }
    Allowance allowed;
    const DType dtype = alone.dtype();
    if (!original_.ProducerOf(pair.original) && !converted_.ProducerOf(pair.converted)) {
      // Lockstep itself has rounded this input.
      allowed.quantization = unclipped;
    } else if (own.error >
               (HasFloatScalars(dtype) ? FormatOf(dtype).unit_roundoff * own.signal : 0)) {
      const Contract strict;
      ExpectedError of_original(original_, {pair.original}, before, strict);
      ExpectedError of_converted(converted_, {pair.converted}, after, contract_);
      allowed = AllowanceOf(pair, of_original, local.Real(pair.original), of_converted,
                            values_.Real(pair.converted), unclipped);
      layer.allowed_sqnr_db = Distance{own.signal, allowed.total()}.Db();
    } else {
      // One rounding of the result needs no derivation.
      allowed.rounding = own.error;
    }

    if (allowed.quantization > allowed.rounding) layer.cause = Loss::kQuantization;
    if (unclipped > allowed.total()) {
      layer.cause = ClipsWithin(pair, layer) ? Loss::kClipping : Loss::kFault;
    } else if (own.error > allowed.total() &&
               IsMuchClipping(layer.clipped_share.value_or(0), got.size())) {
      layer.cause = Loss::kClipping;
      layer.observations.push_back(
          StrFormat("{:.1f}% of its values are outside the range from {:.4g} to {:.4g}",
                    100 * *layer.clipped_share, range.low, range.high));
    }
    const double doubtful =
        allowed.rounding + allowed.quantization * kDoubtfulDeviations / kDeviations;
    Explain(original_, converted_, layer, unclipped > doubtful);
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

  // Whether a quantised tensor before the layer's result is often at its limits. If so, it says
  // which.
  bool ClipsWithin(const Pair& pair, DiffLayer& layer) const {
    for (NodeId node : layer.converted_nodes) {
      const ValueId id = converted_.graph().nodes()[node].results.front();
      if (converted_.SourceOf(id) == converted_.SourceOf(pair.converted) ||
          !converted_.graph().TypeOf(id).quantization ||
          !ComputesQuantized(converted_.graph().nodes()[node])) {
        continue;
      }
      const int64_t count = values_[id].type().element_count();
      const double share =
          static_cast<double>(CountAtLimits(values_[id])) / static_cast<double>(count);
      if (!IsMuchClipping(share, count)) continue;
      layer.observations.push_back(
          StrFormat("{:.1f}% of the values of {:?} are at the ends of its range", 100 * share,
                    converted_.NameOf(id)));
      return true;
    }
    return false;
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

// By the original's value. A layer in which the sizes part is there twice: its start, and all of
// it.
using Layers = std::multimap<ValueId, DiffLayer>;

Layers MeasureEach(const Network& original, std::span<const Tensor> inputs, Measurement measurement,
                   std::span<const Pair> pairs) {
  Evaluation alone(original);
  for (size_t k = 0; k < inputs.size(); ++k) {
    alone.Set(original.graph().inputs()[k], inputs[k]);
    measurement.AddInput(original.graph().inputs()[k], inputs[k]);
  }
  Layers layers;
  NodeId done = 0;
  for (const Pair& pair : pairs) {
    if (const std::optional<NodeId> producer = original.graph().values()[pair.original].producer) {
      for (; done <= *producer; ++done) {
        if (original.IsFixed(original.graph().nodes()[done].results.front())) continue;
        alone[original.graph().nodes()[done].results.front()];
        alone.Release(done);
      }
      DiffLayer layer = measurement.Measure(pair, alone.Real(pair.original));
      if (auto start = measurement.Resized(layer)) layers.emplace(pair.original, *std::move(start));
      layers.emplace(pair.original, std::move(layer));
    } else if (original.EndsLayer(pair.original)) {
      const size_t k = std::ranges::find(original.graph().inputs(), pair.original) -
                       original.graph().inputs().begin();
      DiffLayer layer = measurement.Measure(pair, original.AsReal(pair.original, inputs[k]));
      if (layer.local_sqnr_db < Distance::kMostDb) layers.emplace(pair.original, std::move(layer));
    }
    measurement.Add(pair);
  }
  return layers;
}

// If a layer seems faulty on the converted model's operands, and yet its result agrees with the
// original's own, then those operands are other tensors: as when channels are rescaled or reordered
// from one product to the next.
std::set<ValueId> FalsePairs(const Graph& graph, const Layers& layers) {
  std::set<ValueId> found;
  for (const auto& [id, end] : layers) {
    const double below = end.sqnr_db - kCancelledDb;
    if (end.cause != Loss::kFault || below < std::max(end.local_sqnr_db, 0.0)) continue;
    for (std::vector pending = end.original_nodes; !pending.empty();) {
      const Node& node = graph.nodes()[pending.back()];
      pending.pop_back();
      for (ValueId operand : node.operands) {
        if (!layers.contains(operand) || !graph.values()[operand].producer ||
            std::ranges::contains(graph.outputs(), operand))
          continue;
        const DiffLayer& layer = std::prev(layers.upper_bound(operand))->second;
        if (layer.sqnr_db < below && found.insert(operand).second)
          pending.append_range(layer.original_nodes);
      }
    }
  }
  return found;
}

}  // namespace

std::vector<DiffLayer> MeasureLayers(const Network& original, std::span<const Tensor> inputs,
                                     const Network& converted, Evaluation& converted_values,
                                     std::vector<Pair>& pairs, const Contract& contract) {
  const Measurement measurement(original, converted, converted_values, contract);
  Layers measured = MeasureEach(original, inputs, measurement, pairs);
  for (std::set<ValueId> ids; !(ids = FalsePairs(original.graph(), measured)).empty();) {
    std::erase_if(pairs, [&](const Pair& pair) { return ids.contains(pair.original); });
    measured = MeasureEach(original, inputs, measurement, pairs);
  }
  std::vector<DiffLayer> layers;
  for (const Pair& pair : pairs) {
    const bool in_files = original.IsInFile(pair.original) && converted.IsInFile(pair.converted);
    for (auto [at, end] = measured.equal_range(pair.original); at != end; ++at) {
      if (in_files || at->second.cause != Loss::kRounding) layers.push_back(std::move(at->second));
    }
  }
  return layers;
}

}  // namespace lockstep::diff

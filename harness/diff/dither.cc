// Rounding to a step makes an error that is uniform within half a step: 1 / sqrt(12), or 0.29,
// steps RMS. To see what those errors do to a result, each stored number is moved by one whole
// step, up or down at random, and the result's change is divided by sqrt(12).
#include "harness/diff/dither.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "harness/diff/numbers/numbers.h"
#include "reference/spread/perturbed_runs.h"
#include "specs/ops/operand_types.h"

namespace lockstep::diff {
namespace {

constexpr double kStepsPerError = 2 * std::numbers::sqrt3;
// Runs are repeated until this many elements have been seen.
constexpr int64_t kFewestDraws = 64;

// Smaller weights may have one fingerprint by chance.
constexpr int64_t kFewestToTell = 8;

bool IsNarrowInteger(DType dtype) { return kIntegers.contains(dtype) && BitsOf(dtype) <= 16; }

// ONNX's weights are plain integers, which a later node gives a scale.
bool IsQuantizedWeight(const Network& network, ValueId id) {
  const Graph& graph = network.graph();
  const TensorType& type = graph.TypeOf(id);
  if (!graph.values()[id].constant || !IsNarrowInteger(type.dtype)) return false;
  return type.quantization || std::ranges::any_of(network.UsersOf(id), [&](NodeId user) {
           const Op op = graph.nodes()[user].op;
           return op == Op::kReinterpret || (type.rank() > 1 && BitsOf(type.dtype) <= 8 &&
                                             (op == Op::kCast || op == Op::kGather));
         });
}

bool IsQuantizedResult(const Network& network, ValueId id) {
  const Node* node = network.ProducerOf(id);
  const TensorType& type = network.graph().TypeOf(id);
  if (!node || !IsNarrowInteger(type.dtype)) return false;
  // The second is how ONNX's DynamicQuantizeLinear is read.
  return ComputesQuantized(*node) ||
         (node->op == Op::kCast && type.element_count() > 1 &&
          node->attributes.Chosen<Overflow>(Attr::kOverflow) == Overflow::kSaturate);
}

// A lone number such as an exponent of 2 is exact, and must stay so.
bool IsRoundedHalf(const Network& network, ValueId id) {
  const TensorType& type = network.graph().TypeOf(id);
  if (!kHalves.contains(type.dtype) || !network.IsFixed(id)) return false;
  const Node* node = network.ProducerOf(id);
  if (node && node->op != Op::kCast) return false;
  return type.element_count() != 1 || (network.FixedValue(id).As<uint16_t>().front() & 0xf) != 0;
}

bool IsRoundedWeight(const Network& network, ValueId id) {
  return !network.IsShared(id) && (IsQuantizedWeight(network, id) || IsRoundedHalf(network, id));
}

std::multimap<std::array<uint64_t, 3>, ValueId> FingerprintsOf(const Network& network) {
  std::multimap<std::array<uint64_t, 3>, ValueId> weights;
  for (ValueId id = 0; id < network.size(); ++id) {
    if (IsRoundedWeight(network, id) &&
        network.graph().TypeOf(id).element_count() >= kFewestToTell) {
      weights.emplace(Fingerprint(network.FixedValue(id)), id);
    }
  }
  return weights;
}

class Dither {
 public:
  Dither(const Network& network, std::span<const ValueId> results, uint64_t run)
      : network_(network), results_(results), random_(1, run) {}

  void Stored(ValueId id, Tensor& tensor) {
    if (IsQuantizedResult(network_, id)) {
      tensor = Dithered(tensor, random_, FromLimit(id));
    } else if (IsRoundedWeight(network_, id)) {
      tensor = Dithered(tensor, random_);
    }
    Operand(id, tensor);
  }

  // A dynamic-range product may round each row of its data, or each image, to 8 bits.
  void Operand(ValueId id, Tensor& tensor) {
    for (NodeId user : network_.UsersOf(id)) {
      const Node& node = network_.graph().nodes()[user];
      if (!IsDynamicRange(node.attributes) || node.operands.front() != id) continue;
      const Shape& shape = tensor.shape();
      const int64_t row =
          node.op == Op::kMatMul ? shape.back() : ElementCount(std::span(shape).subspan(1));
      tensor = DitheredInRows(tensor, random_, row, 1.0 / 127);
      return;
    }
  }

 private:
  // What a layer's result lost to clipping is known, and is judged apart. Within a layer it is not
  // known, so a number at a limit is taken to be off by a sixteenth of the range.
  double FromLimit(ValueId id) const {
    const bool is_result = std::ranges::any_of(results_, [&](ValueId result) {
      return network_.SourceOf(result) == network_.SourceOf(id);
    });
    if (is_result || !network_.graph().TypeOf(id).quantization) return 1;
    return std::floor(std::ldexp(kStepsPerError, BitsOf(network_.graph().TypeOf(id).dtype) - 4));
  }

  const Network& network_;
  std::span<const ValueId> results_;
  Random random_;
};

}  // namespace

std::vector<double> QuantizationErrors(const Network& network, std::span<const ValueId> ids,
                                       const Evaluation::Given& given) {
  std::vector<double> errors(ids.size());
  const std::vector<NodeId> nodes =
      NodesBehind(network.graph(), ids, [&](ValueId id) { return given(id).has_value(); });
  const auto is_rounded = [&](ValueId id) {
    return IsRoundedWeight(network, id) || IsQuantizedResult(network, id);
  };
  if (std::ranges::none_of(nodes, [&](NodeId id) {
        const Node& node = network.graph().nodes()[id];
        return IsDynamicRange(node.attributes) || is_rounded(node.results.front()) ||
               std::ranges::any_of(node.operands, is_rounded);
      })) {
    return errors;
  }
  Evaluation plain(network, given);
  int64_t smallest = kFewestDraws;
  for (ValueId id : ids) smallest = std::min(smallest, network.RealType(id).scalar_count());
  const int64_t runs = std::clamp<int64_t>(kFewestDraws / std::max<int64_t>(smallest, 1), 2, 16);
  for (int64_t run = 0; run < runs; ++run) {
    Dither dither(network, ids, run);
    const auto operand = [&](ValueId id) {
      std::optional<Tensor> tensor = given(id);
      if (tensor) dither.Operand(id, *tensor);
      return tensor;
    };
    Evaluation moved(network, operand, std::bind_front(&Dither::Stored, &dither));
    for (size_t k = 0; k < ids.size(); ++k) {
      const double error =
          Between(NumbersOf(plain.Real(ids[k])), NumbersOf(moved.Real(ids[k]))).error;
      if (std::isfinite(error)) errors[k] = std::hypot(errors[k], error / std::sqrt(runs));
    }
  }
  for (double& error : errors) error /= kStepsPerError;
  return errors;
}

void FindSharedWeights(Network& a, Network& b) {
  const auto of_a = FingerprintsOf(a);
  if (of_a.empty()) return;
  for (const auto& [fingerprint, id] : FingerprintsOf(b)) {
    for (auto [same, end] = of_a.equal_range(fingerprint); same != end; ++same) {
      a.Share(same->second);
      b.Share(id);
    }
  }
}

bool IsQuantized(const Network& network) {
  for (ValueId id = 0; id < network.size(); ++id) {
    if (network.RealType(id).quantization || IsQuantizedWeight(network, id) ||
        IsQuantizedResult(network, id))
      return true;
  }
  return false;
}

}  // namespace lockstep::diff

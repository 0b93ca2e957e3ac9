#include "specs/ops/attributes.h"

#include <algorithm>
#include <utility>

namespace lockstep {
namespace {

std::span<const AttributeSpec> AttributeTable() {
  using enum AttributeKind;
  static const std::vector<AttributeSpec> kTable = {
      {Attr::kAlpha, "alpha", kReal},
      {Attr::kApproximation, "approximation", kChoice, {"none", "tanh"}},
      {Attr::kAsymmetric, "asymmetric", kFlag},
      {Attr::kAxes, "axes", kInts},
      {Attr::kAxis, "axis", kInt},
      {Attr::kBeta, "beta", kReal},
      {Attr::kBias, "bias", kReal},
      {Attr::kBiased, "biased", kFlag},
      {Attr::kBlock, "block", kInts},
      {Attr::kBlockSize, "block_size", kInt},
      {Attr::kBlocksFirst, "blocks_first", kFlag},
      {Attr::kBody, "body", kRegion},
      {Attr::kCached, "cached", kFlag},
      {Attr::kCarried, "carried", kInt},
      {Attr::kCausal, "causal", kFlag},
      {Attr::kCeilMode, "ceil_mode", kFlag},
      {Attr::kCellClip, "cell_clip", kReal},
      {Attr::kCentred, "centred", kFlag},
      {Attr::kCircular, "circular", kFlag},
      {Attr::kClip, "clip", kReal},
      {Attr::kComplex, "complex", kFlag},
      {Attr::kCoordinates,
       "coordinates",
       kChoice,
       {"half_pixel", "pytorch_half_pixel", "half_pixel_symmetric", "align_corners", "asymmetric"}},
      {Attr::kCountPadding, "count_padding", kFlag},
      {Attr::kCounts, "counts", kFlag},
      {Attr::kCoupling, "coupling", kChoice, {"none", "forget", "input"}},
      {Attr::kDelta, "delta", kFlag},
      {Attr::kDilations, "dilations", kInts},
      {Attr::kDirection, "direction", kChoice, {"forward", "reverse", "both"}},
      {Attr::kDynamicRange, "dynamic_range", kFlag},
      {Attr::kElse, "else", kRegion},
      {Attr::kEpsilon, "epsilon", kReal},
      {Attr::kEquation, "equation", kText},
      {Attr::kExclusive, "exclusive", kFlag},
      {Attr::kFollows, "follows", kInts},
      {Attr::kGated, "gated", kFlag},
      {Attr::kGroups, "groups", kInt},
      {Attr::kInterleaved, "interleaved", kFlag},
      {Attr::kInverse, "inverse", kFlag},
      {Attr::kK, "k", kInt},
      {Attr::kKeepDims, "keep_dims", kFlag},
      {Attr::kKernel, "kernel", kInts},
      {Attr::kLeastScore, "least_score", kReal},
      {Attr::kLengths, "lengths", kFlag},
      {Attr::kMasked, "masked", kFlag},
      {Attr::kMode, "mode", kChoice, {"constant", "reflect", "edge", "symmetric", "wrap"}},
      {Attr::kNearest, "nearest", kFlag},
      {Attr::kOutputPadding, "output_padding", kInts},
      {Attr::kOverflow, "overflow", kChoice, {"unspecified", "wrap", "saturate"}},
      {Attr::kOverlap, "overlap", kReal},
      {Attr::kPads, "pads", kInts},
      {Attr::kPeepholes, "peepholes", kFlag},
      {Attr::kPermutation, "permutation", kInts},
      {Attr::kPresent, "present", kFlag},
      {Attr::kProjected, "projected", kFlag},
      {Attr::kQuantization, "quantization", kQuantization},
      {Attr::kReduction, "reduction", kChoice, {"none", "add", "mul", "max", "min"}},
      {Attr::kRelu, "relu", kFlag},
      {Attr::kResetsAfter, "resets_after", kFlag},
      {Attr::kResults, "results", kTypes},
      {Attr::kReverse, "reverse", kFlag},
      {Attr::kRounding, "rounding", kChoice, {"half_up", "half_down", "floor", "ceil"}},
      {Attr::kRoundsData, "rounds_data", kFlag},
      {Attr::kScale, "scale", kReal},
      {Attr::kScales, "scales", kInts},
      {Attr::kScanned, "scanned", kInt},
      {Attr::kScores, "scores", kChoice, {"none", "scaled", "capped", "masked", "weights"}},
      {Attr::kSegments, "segments", kFlag},
      {Attr::kShape, "shape", kInts},
      {Attr::kShifted, "shifted", kFlag},
      {Attr::kSilu, "silu", kFlag},
      {Attr::kSinks, "sinks", kFlag},
      {Attr::kSize, "size", kInt},
      {Attr::kSizes, "sizes", kInts},
      {Attr::kSmallest, "smallest", kFlag},
      {Attr::kSoftCap, "soft_cap", kReal},
      {Attr::kSorted, "sorted", kFlag},
      {Attr::kStarts, "starts", kInts},
      {Attr::kSteps, "steps", kInts},
      {Attr::kStrides, "strides", kInts},
      {Attr::kSum, "sum", kFlag},
      {Attr::kThen, "then", kRegion},
      {Attr::kTies, "ties", kChoice, {"unspecified", "even", "away"}},
      {Attr::kTo, "to", kDType},
      {Attr::kWindow, "window", kInts},
      {Attr::kZeroPoints, "zero_points", kFlag},
  };
  return kTable;
}

}  // namespace

const AttributeSpec& SpecOf(Attr attr) { return AttributeTable()[static_cast<size_t>(attr)]; }

Attr ParseAttr(std::string_view name) {
  const auto row = std::ranges::find(AttributeTable(), name, &AttributeSpec::name);
  if (row == AttributeTable().end()) Fail("unknown attribute {:?}", name);
  return row->attr;
}

Choice ParseChoice(Attr attr, std::string_view name) {
  const AttributeSpec& spec = SpecOf(attr);
  const auto choice = std::ranges::find(spec.choices, name);
  if (choice == spec.choices.end())
    Fail("{} is {:?}, not one of {}", spec.name, name, spec.choices);
  return Choice(static_cast<size_t>(choice - spec.choices.begin()));
}

std::string ToString(const Attribute& attribute) {
  const AttributeSpec& spec = SpecOf(attribute.attr);
  const auto text = [&]<class T>(const T& value) -> std::string {
    if constexpr (std::same_as<T, Choice>) {
      if (value.index >= spec.choices.size()) return std::to_string(value.index);
      return std::string(spec.choices[value.index]);
    } else if constexpr (std::same_as<T, std::optional<Quantization>>) {
      return value ? ToString(*value) : "none";
    } else if constexpr (std::same_as<T, Region>) {
      return "{...}";
    } else {
      return StrFormat("{}", value);
    }
  };
  return StrFormat("{}={}", spec.name, std::visit(text, attribute.value));
}

Attributes::Attributes(std::initializer_list<Attribute> attributes) {
  for (const auto& [attr, value] : attributes) Set(attr, value);
}

void Attributes::Set(Attr attr, AttributeValue value) {
  const auto place = std::ranges::lower_bound(sorted_, attr, {}, &Attribute::attr);
  if (place != sorted_.end() && place->attr == attr) {
    place->value = std::move(value);
  } else {
    sorted_.insert(place, {attr, std::move(value)});
  }
}

const AttributeValue* Attributes::Find(Attr attr) const {
  const auto found = std::ranges::find(sorted_, attr, &Attribute::attr);
  return found == sorted_.end() ? nullptr : &found->value;
}

const AttributeValue& Attributes::At(Attr attr) const {
  const AttributeValue* value = Find(attr);
  if (!value) Fail("attribute {} is missing", SpecOf(attr).name);
  return *value;
}

}  // namespace lockstep

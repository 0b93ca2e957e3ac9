#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <variant>
#include <vector>

#include "specs/types/tensor_type.h"

namespace lockstep {

enum class Attr : uint8_t {
  kAlpha,
  kApproximation,
  kAsymmetric,
  kAxes,
  kAxis,
  kBeta,
  kBias,
  kBiased,
  kBlock,
  kBlockSize,
  kBlocksFirst,
  kBody,
  kCached,
  kCarried,
  kCausal,
  kCeilMode,
  kCellClip,
  kCentred,
  kCircular,
  kClip,
  kComplex,
  kCoordinates,
  kCountPadding,
  kCounts,
  kCoupling,
  kDelta,
  kDilations,
  kDirection,
  kDynamicRange,
  kElse,
  kEpsilon,
  kEquation,
  kExclusive,
  kFollows,
  kGated,
  kGroups,
  kInterleaved,
  kInverse,
  kK,
  kKeepDims,
  kKernel,
  kLeastScore,
  kLengths,
  kMasked,
  kMode,
  kNearest,
  kOutputPadding,
  kOverflow,
  kOverlap,
  kPads,
  kPeepholes,
  kPermutation,
  kPresent,
  kProjected,
  kQuantization,
  kReduction,
  kRelu,
  kResetsAfter,
  kResults,
  kReverse,
  kRounding,
  kRoundsData,
  kScale,
  kScales,
  kScanned,
  kScores,
  kSegments,
  kShape,
  kShifted,
  kSilu,
  kSinks,
  kSize,
  kSizes,
  kSmallest,
  kSoftCap,
  kSorted,
  kStarts,
  kSteps,
  kStrides,
  kSum,
  kThen,
  kTies,
  kTo,
  kWindow,
  kZeroPoints,
};

enum class Approximation : uint8_t { kNone, kTanh };
// Which gate of an LSTM is 1 less the other.
enum class Coupling : uint8_t { kNone, kForget, kInput };
enum class Direction : uint8_t { kForward, kReverse, kBoth };
enum class Overflow : uint8_t { kUnspecified, kWrap, kSaturate };
enum class PadMode : uint8_t { kConstant, kReflect, kEdge, kSymmetric, kWrap };
enum class Coordinates : uint8_t {
  kHalfPixel,
  kPyTorchHalfPixel,
  kHalfPixelSymmetric,
  kAlignCorners,
  kAsymmetric
};
enum class Rounding : uint8_t { kHalfUp, kHalfDown, kFloor, kCeil };
enum class Reduction : uint8_t { kNone, kAdd, kMul, kMax, kMin };
enum class Scores : uint8_t { kNone, kScaled, kCapped, kMasked, kWeights };
enum class Ties : uint8_t { kUnspecified, kEven, kAway };

// An enumerator of one of the enums above.
struct Choice {
  template <class Enum>
    requires(std::is_enum_v<Enum> && !std::same_as<Enum, DType>)
  constexpr Choice(Enum enumerator) : index(static_cast<size_t>(enumerator)) {}
  constexpr explicit Choice(size_t position) : index(position) {}
  bool operator==(const Choice&) const = default;

  size_t index;
};

class Graph;  // In specs/ir, which makes regions.

// A graph that a node runs: a branch, or the body of a loop.
struct Region {
  std::shared_ptr<const Graph> graph;
  bool (*are_equal)(const Graph& a, const Graph& b);

  bool operator==(const Region& other) const { return are_equal(*graph, *other.graph); }
};

using TensorTypes = std::vector<TensorType>;
using AttributeValue = std::variant<bool, int64_t, double, Ints, DType, Choice,
                                    std::optional<Quantization>, std::string, Region, TensorTypes>;
// In the order of AttributeValue's alternatives.
enum class AttributeKind : uint8_t {
  kFlag,
  kInt,
  kReal,
  kInts,
  kDType,
  kChoice,
  kQuantization,
  kText,
  kRegion,
  kTypes
};

struct AttributeSpec {
  Attr attr;
  std::string_view name;
  AttributeKind kind;
  std::vector<std::string_view> choices;
};

const AttributeSpec& SpecOf(Attr attr);
Attr ParseAttr(std::string_view name);
Choice ParseChoice(Attr attr, std::string_view name);

struct Attribute {
  Attr attr;
  AttributeValue value;

  bool operator==(const Attribute&) const = default;
};

// For example "axis=1" or "mode=edge".
std::string ToString(const Attribute& attribute);

// A node of a Graph has every attribute of its operator, so there the getters cannot fail.
class Attributes {
 public:
  Attributes() = default;
  Attributes(std::initializer_list<Attribute> attributes);

  void Set(Attr attr, AttributeValue value);
  const AttributeValue* Find(Attr attr) const;
  const AttributeValue& At(Attr attr) const;

  bool Flag(Attr attr) const { return std::get<bool>(At(attr)); }
  int64_t Int(Attr attr) const { return std::get<int64_t>(At(attr)); }
  double Real(Attr attr) const { return std::get<double>(At(attr)); }
  const Ints& List(Attr attr) const { return std::get<Ints>(At(attr)); }
  const std::string& Text(Attr attr) const { return std::get<std::string>(At(attr)); }
  const Graph& GraphOf(Attr attr) const { return *std::get<Region>(At(attr)).graph; }
  const TensorTypes& Results() const { return std::get<TensorTypes>(At(Attr::kResults)); }
  DType Type(Attr attr) const { return std::get<DType>(At(attr)); }
  const std::optional<Quantization>& ResultQuantization() const {
    return std::get<std::optional<Quantization>>(At(Attr::kQuantization));
  }
  template <class Enum>
  Enum Chosen(Attr attr) const {
    return static_cast<Enum>(std::get<Choice>(At(attr)).index);
  }

  // In the order of Attr.
  auto begin() const { return sorted_.begin(); }
  auto end() const { return sorted_.end(); }
  bool operator==(const Attributes&) const = default;

 private:
  std::vector<Attribute> sorted_;
};

}  // namespace lockstep

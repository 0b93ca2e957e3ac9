// All the odds of generation. A change here, or anywhere in what a seed produces, needs a new
// kGeneratorVersion.
#pragma once

#include <array>
#include <cstdint>

#include "generators/random/random.h"
#include "specs/ops/op.h"

namespace lockstep {

// The kind of values that most of a case's inputs have.
enum class InputMode : uint8_t {
  kOrdinary,
  // Small integers, on which sums are exact in any order.
  kExact,
  // Limits, subnormals, infinities and NaN.
  kExtreme,
  // Nothing but a handful of limits, so that every pair of them meets in some operator.
  kLimits,
  // One such limit throughout a tensor, as in a mask that hides everything, or in the sum that
  // overflows first.
  kUniform,
};

// Whether a case's chains start from plain tensors, from quantised ones, or from both.
enum class Numbers : uint8_t { kPlain, kQuantized, kMixed };

// How a result's scale relates to its values.
enum class Fit : uint8_t { kTight, kSaturating, kCoarse, kOperands };

// The values of one tensor.
enum class Distribution : uint8_t { kBell, kSmallIntegers, kTies, kAnyMagnitude, kAnyBits };

// Runtimes keep their best kernels for the shapes of real layers, and chance alone almost never
// makes one.
enum class Layout : uint8_t {
  kAny,
  // Few axes, of lengths from 0 to 3.
  kDegenerate,
  // Images of some dozen channels.
  kImage,
  // A few rows that are long, or a few pixels with many channels.
  kLongRows,
  kManyChannels,
};

// Between 2^fewest_bits and 2^most_bits elements in a tensor that starts a chain, or along its one
// long axis if the layout has that.
struct SizeClass {
  int64_t fewest_bits;
  int64_t most_bits;
  Layout layout = Layout::kAny;

  // Whether it has convolutions, mostly under the usual windows.
  bool is_network() const { return layout == Layout::kImage || layout == Layout::kManyChannels; }
  bool has_long_axis() const { return layout >= Layout::kLongRows; }
};

// Where a campaign's case comes from.
enum class Origin : uint8_t {
  kRandomGraph,
  kBlock,
  kFormula,
  kQuantizedGraph,
  kLayer,
  kCorner,
  kHugeTensor
};

namespace odds {

template <class T, size_t kSize>
using Table = std::array<Weighted<T>, kSize>;

// Each case.
inline constexpr Table<Origin, 7> kOrigins = {{{Origin::kRandomGraph, 56},
                                               {Origin::kBlock, 20},
                                               {Origin::kFormula, 4},
                                               {Origin::kQuantizedGraph, 6},
                                               {Origin::kLayer, 6},
                                               {Origin::kCorner, 8},
                                               {Origin::kHugeTensor, 0.02}}};
// For a format that has them, before any of those. They are tiny, and take little of the time.
inline constexpr double kNativeNode = 0.25;
inline constexpr Table<InputMode, 4> kInputModes = {{{InputMode::kOrdinary, 52},
                                                     {InputMode::kExact, 20},
                                                     {InputMode::kExtreme, 20},
                                                     {InputMode::kLimits, 8}}};
inline constexpr Table<Numbers, 3> kNumbers = {
    {{Numbers::kPlain, 80}, {Numbers::kQuantized, 13}, {Numbers::kMixed, 7}}};
inline constexpr SizeClass kTiny = {0, 4};
inline constexpr SizeClass kUsual = {5, 8};
inline constexpr Table<SizeClass, 5> kSizeClasses = {
    {{kTiny, 9}, {kUsual, 86}, {{9, 11}, 2.4}, {{7, 10, Layout::kImage}, 1.2}, {{14, 14}, 1.4}}};
inline constexpr Table<double, 3> kShareOfOps = {{{0.1, 1}, {0.3, 2}, {1.0, 1}}};
inline constexpr Table<int64_t, 3> kDTypesInCase = {{{1, 4}, {2, 3}, {4, 3}}};
inline constexpr Table<double, 3> kShareOfConstants = {{{0.1, 1}, {0.5, 3}, {0.9, 1}}};
inline constexpr Table<double, 2> kShareOfPatterns = {{{0.1, 4}, {0.8, 1}}};
inline constexpr Table<double, 3> kShareOfRespellings = {{{0.1, 1}, {0.3, 2}, {0.5, 2}}};

// Operators and dtypes that are not listed weigh 1.
inline constexpr Table<Op, 23> kOps = {{{Op::kCast, 8},
                                        {Op::kNonZero, 0.3},
                                        {Op::kCompress, 0.3},
                                        {Op::kUnique, 0.3},
                                        {Op::kNonMaxSuppression, 0.2},
                                        {Op::kIf, 0.6},
                                        {Op::kScan, 0.4},
                                        {Op::kLstm, 2},
                                        {Op::kAttention, 6},
                                        {Op::kBlockMatMul, 2},
                                        {Op::kQuantize, 2},
                                        {Op::kDequantize, 2},
                                        {Op::kRequantize, 2},
                                        {Op::kConvTranspose, 2},
                                        {Op::kConv, 6},
                                        {Op::kMatMul, 6},
                                        {Op::kAdd, 3},
                                        {Op::kMul, 2},
                                        {Op::kReduceSum, 2},
                                        {Op::kMaxPool, 2},
                                        {Op::kAvgPool, 2},
                                        {Op::kReshape, 2},
                                        {Op::kTranspose, 2}}};
inline constexpr Table<DType, 6> kDTypes = {{{DType::kF32, 14},
                                             {DType::kF16, 4},
                                             {DType::kBF16, 3},
                                             {DType::kF64, 3},
                                             {DType::kI32, 2},
                                             {DType::kI64, 2}}};
// The factors on composites, which cost as much as a dozen nodes, and on the dtypes that nothing
// computes in.
inline constexpr double kComposite = 0.4;
inline constexpr double kLowBitDType = 0.3;
// In an exact case, the factor on operators that leave the integers.
inline constexpr double kInexactOpInExactCase = 0.15;

// In a case with quantised tensors, the factor on operators that compute with them.
inline constexpr double kRescalingOpInQuantizedCase = 2;

// In a network, the factor on convolutions, which are always among its operators.
inline constexpr double kConvInNetwork = 3;

// Blocks, and pieces of the user's models.
inline constexpr Table<DType, 4> kBlockDTypes = {
    {{DType::kF32, 16}, {DType::kF16, 3}, {DType::kBF16, 0.5}, {DType::kF64, 0.5}}};
inline constexpr Table<DType, 4> kFormulaDTypes = {
    {{DType::kF32, 6}, {DType::kF16, 2}, {DType::kBF16, 1}, {DType::kF64, 2}}};
inline constexpr Table<InputMode, 3> kBlockInputModes = {
    {{InputMode::kOrdinary, 80}, {InputMode::kExact, 12}, {InputMode::kExtreme, 8}}};
inline constexpr Table<int, 4> kMutations = {{{0, 3}, {1, 5}, {2, 2}, {3, 1}}};
inline constexpr Table<int64_t, 3> kNodesAfterBlock = {{{0, 6}, {1, 2}, {3, 2}}};
inline constexpr double kExportersSpelling = 0.7;
inline constexpr double kQuantizedBlock = 0.12;
inline constexpr double kMostVacuousInBlock = 0.3;
inline constexpr Table<int64_t, 5> kLongestAxisOfPiece = {
    {{8, 3}, {16, 4}, {32, 4}, {64, 1}, {1024, 0.5}}};

// Quantisers.
inline constexpr double kLeftInFloat = 0.08;
inline constexpr double kSharedScale = 0.7;

// Layers of real size.
inline constexpr SizeClass kLongRows = {8, 14, Layout::kLongRows};
inline constexpr SizeClass kManyChannels = {6, 10, Layout::kManyChannels};
inline constexpr SizeClass kHuge = {20, 21};
// The most elements of a tensor in such a layer, which are mostly its weights.
inline constexpr int64_t kMostLayerElements = 1 << 18;
inline constexpr double kMatMulLayer = 0.33;
inline constexpr double kConvLayer = 0.33;
inline constexpr double kLayerInF32 = 0.5;
// Rounding errors grow with a sum's length, and would hide a lost term.
inline constexpr Table<InputMode, 3> kLayerInputModes = {
    {{InputMode::kExact, 48}, {InputMode::kOrdinary, 44}, {InputMode::kUniform, 8}}};
inline constexpr double kLongLastAxis = 0.8;

// Corners.
inline constexpr SizeClass kDegenerate = {0, 4, Layout::kDegenerate};
inline constexpr Table<int64_t, 6> kDegenerateRanks = {
    {{0, 2}, {1, 5}, {2, 6}, {3, 4}, {4, 4}, {5, 1}}};
inline constexpr Table<int64_t, 4> kDegenerateLengths = {{{0, 1}, {1, 4}, {2, 3}, {3, 2}}};
inline constexpr Table<InputMode, 3> kCornerInputModes = {
    {{InputMode::kOrdinary, 5}, {InputMode::kLimits, 2}, {InputMode::kUniform, 3}}};
inline constexpr Table<int64_t, 3> kCornerNodes = {{{1, 3}, {2, 4}, {3, 3}}};
inline constexpr double kPatternsInCorner = 0.6;
inline constexpr double kBlockInCorner = 0.2;
inline constexpr double kFormulaInCorner = 0.1;
inline constexpr int64_t kMostCutsInCorner = 8;

// Structure.
inline constexpr double kNearMiss = 0.2;
inline constexpr double kIdentity = 0.05;
inline constexpr double kNoOp = 0.12;
inline constexpr double kDuplicate = 0.015;
// By InputMode. Edge values are in inputs and constants, and few survive a node, so those modes
// start new chains more often.
inline constexpr std::array kNewChain = {0.04, 0.04, 0.12, 0.6, 0.12};
inline constexpr double kConstantStartsChain = 0.08;
inline constexpr double kUnusedValueFirst = 0.75;
inline constexpr double kSmallData = 0.3;
inline constexpr double kExistingOtherOperand = 0.45;
inline constexpr double kSwappedOperands = 0.35;
inline constexpr double kOptionalOperand = 0.6;
inline constexpr double kQuantizedInPlainCase = 0.05;
inline constexpr double kIntermediateOutput = 0.06;
inline constexpr double kSecondResultUnused = 0.2;
inline constexpr double kOddOutput = 0.03;

// A node is drawn again if its result is constant, or if more than these shares of it are vacuous
// or NaN.
inline constexpr double kMostVacuous = 0.2;
inline constexpr double kMostNaN = 0.5;
inline constexpr double kKeepPoorResult = 0.05;
inline constexpr double kRepairDomain = 0.8;

// Shapes.
inline constexpr Table<int64_t, 9> kRanks = {
    {{0, 2}, {1, 12}, {2, 26}, {3, 22}, {4, 28}, {5, 6}, {6, 2}, {7, 1}, {8, 1}}};
inline constexpr double kEmpty = 0.02;
inline constexpr double kEdgeDimension = 0.6;
inline constexpr double kBroadcast = 0.35;
inline constexpr double kStretchedAxis = 0.35;
inline constexpr double kLastAxis = 0.4;

// Attributes.
inline constexpr double kDeparture = 0.35;
inline constexpr double kOtherChoice = 0.55;
inline constexpr double kSquareKernel = 0.5;
inline constexpr Table<int64_t, 6> kKernelSizes = {
    {{1, 5}, {2, 4}, {3, 8}, {4, 1}, {5, 2}, {7, 1}}};
inline constexpr Table<int64_t, 3> kUsualKernelSizes = {{{1, 3}, {3, 6}, {5, 1}}};
inline constexpr Table<int64_t, 2> kUsualStrides = {{{1, 4}, {2, 1}}};

// Composites. Each node first draws how likely its flags are to be set.
inline constexpr Table<double, 3> kShareOfFlags = {{{0.1, 1}, {0.35, 2}, {0.6, 1}}};
inline constexpr Table<int64_t, 7> kBlockSizes = {
    {{16, 8}, {32, 4}, {128, 1}, {2, 2}, {3, 1}, {4, 2}, {8, 1}}};
inline constexpr double kWholeBlocks = 0.6;
inline constexpr double kConstantBlocks = 0.85;
inline constexpr double kDecoderAttention = 0.25;
inline constexpr double kMaskHidesKeys = 0.5;

// A layer as most models have it, and as most formats can hold it in one operator.
inline constexpr double kPlainRecurrentLayer = 0.45;

// Selection: the share of new data that is 0, masked or repeated.
inline constexpr Table<double, 4> kShareLeftOut = {{{0, 1}, {0.3, 4}, {0.7, 4}, {1, 1}}};

// Control flow.
inline constexpr int64_t kLongestRegion = 2;
inline constexpr int kBinaryInRegion = 3;
inline constexpr double kNestedRegion = 0.12;
inline constexpr int64_t kLongestNestingScan = 8;
// Of the constants that a region reads, those that come from outside it.
inline constexpr double kCaptured = 0.75;
inline constexpr double kConstantDecision = 0.25;
inline constexpr double kFalseAtFirst = 0.06;
inline constexpr Table<int64_t, 5> kTrips = {{{0, 1.5}, {1, 2}, {2, 3}, {3, 3}, {5, 1}}};

// Steps. These are tried, and a graph may not allow them.
inline constexpr double kSeveralSizes = 0.36;
inline constexpr double kState = 0.08;
inline constexpr double kStateOfCache = 0.8;
inline constexpr double kOtherDecisions = 0.5;
inline constexpr double kEmptyStep = 0.3;
inline constexpr double kSecondDimension = 0.25;
inline constexpr double kFirstAxisIsOpen = 0.5;

// Values.
inline constexpr Table<Distribution, 3> kOrdinaryFloats = {
    {{Distribution::kBell, 80}, {Distribution::kTies, 14}, {Distribution::kSmallIntegers, 6}}};
inline constexpr Table<Distribution, 4> kExtremeFloats = {{{Distribution::kBell, 55},
                                                           {Distribution::kTies, 10},
                                                           {Distribution::kAnyMagnitude, 25},
                                                           {Distribution::kAnyBits, 10}}};
inline constexpr Table<Distribution, 3> kIntegerSpreads = {{{Distribution::kSmallIntegers, 35},
                                                            {Distribution::kAnyMagnitude, 35},
                                                            {Distribution::kAnyBits, 30}}};
inline constexpr Table<Distribution, 3> kQuantizedSpreads = {
    {{Distribution::kAnyBits, 45}, {Distribution::kBell, 45}, {Distribution::kSmallIntegers, 10}}};
inline constexpr double kRescaledBell = 0.25;
inline constexpr Table<double, 4> kShareOfEdgeValues = {{{0, 2}, {0.02, 3}, {0.15, 3}, {0.7, 1}}};

// Quantisation.
inline constexpr Table<DType, 4> kActivationDTypes = {
    {{DType::kI8, 5}, {DType::kU8, 3}, {DType::kI16, 2}, {DType::kU16, 1}}};
inline constexpr Table<DType, 4> kWeightDTypes = {
    {{DType::kI8, 8}, {DType::kU8, 2}, {DType::kI4, 1.5}, {DType::kU4, 1}}};
inline constexpr Table<Fit, 4> kFits = {
    {{Fit::kTight, 74}, {Fit::kSaturating, 12}, {Fit::kCoarse, 6}, {Fit::kOperands, 8}}};
inline constexpr double kPerAxis = 0.35;
// Of the f32 products, in a campaign whose formats all have dynamic-range quantisation.
inline constexpr double kDynamicRange = 0.3;
inline constexpr double kAsymmetric = 0.5;
inline constexpr double kConstantDynamicRangeWeights = 0.85;
// Such a product's bound grows with each weight that is not 0, and would hide a term lost from a
// long sum. So these weights are often pruned, to about so many in each filter.
inline constexpr double kPrunedWeights = 0.5;
inline constexpr double kWeightsLeftInFilter = 8;
inline constexpr double kOwnScale = 0.85;
inline constexpr double kSymmetricWeights = 0.7;
inline constexpr double kSymmetricData = 0.25;
// These scales put many results on a tie.
inline constexpr double kPowerOfTwoScale = 0.15;

}  // namespace odds
}  // namespace lockstep

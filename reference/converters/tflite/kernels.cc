#include "reference/converters/tflite/kernels.h"

#include <algorithm>
#include <ranges>
#include <utility>

namespace lockstep::tflite {

const Variant kTflite = {.name = "TFLite",
                         .identifier = "TFL3",
                         .version = 3,
                         .uint4 = wire::TensorType::UINT4,
                         .blockwise_tag = wire::Details::Tflite,
                         .undefined = {Code::INSTANCE_NORM, Code::RMS_NORM, Code::ROPE},
                         .implements_grouped_convolution = true};

const Variant kCircle = {
    .name = "Circle",
    .identifier = "CIR0",
    .version = 0,
    .uint4 = wire::TensorType::CIRCLE_UINT4,
    .blockwise_tag = wire::Details::Circle,
    .unimplemented = {Code::DENSIFY, Code::STABLEHLO_COMPOSITE, Code::ATAN2, Code::BITCAST,
                      Code::BITWISE_XOR, Code::BROADCAST_ARGS, Code::CONV_3D,
                      Code::CONV_3D_TRANSPOSE, Code::IMAG, Code::REAL, Code::RIGHT_SHIFT},
    .implements_grouped_convolution = false};

namespace {

struct Since {
  DTypeSet dtypes;
  int32_t version = 1;
};

struct Kernel {
  Code code;
  DTypeSet plain;
  DTypeSet quantized;
  std::array<Since, 6> versions = {};
  // LiteRT's limit, which applies under Workaround::kHighRanks.
  int64_t highest_rank = kMaxRank;
  // The versions that first took five, six and more axes, as far as they differ.
  std::array<int32_t, 3> high_rank_versions = {};
};

const Kernel& KernelFor(Code code) {
  using enum Code;
  using enum DType;
  constexpr DTypeSet kNone;
  constexpr DTypeSet kFloat = {kF32};
  constexpr DTypeSet kBytes = {kI8, kU8};
  constexpr DTypeSet kNarrow = {kI8, kU8, kI16};
  constexpr DTypeSet kWords = {kF32, kI32, kI64};
  constexpr DTypeSet kCommon = kWords | kNarrow;
  constexpr DTypeSet kBits = kNarrow | DTypeSet{kI32, kU16, kU32};
  constexpr DTypeSet kAny = kAllDTypes - kPacked - DTypeSet{kC128};
  constexpr Since kI8V2 = {{kI8}, 2};
  constexpr Since kI16V3 = {{kI16}, 3};
  constexpr Since kI16V4 = {{kI16}, 4};
  // clang-format off
  static constexpr auto kKernels = std::to_array<Kernel>({
      {ABS, {kF32, kI32}, kNone, {{{{kI32}, 5}}}},
      {NEG, kWords}, {SIGN, {kF32, kF64, kI32}, kNone, {{{{kI32}, 2}}}},
      {ROUND, kFloat}, {FLOOR, kFloat}, {CEIL, kFloat}, {SQUARE, kFloat}, {SQRT, kFloat},
      {RSQRT, kFloat}, {EXP, kFloat}, {LOG, kFloat}, {SIN, kFloat}, {COS, kFloat},
      {TANH, kFloat, kNarrow, {kI8V2, kI16V3}},
      {LOGISTIC, kFloat, kNarrow, {kI8V2, kI16V3}},
      {ELU, kFloat, {kI8}},
      {GELU, kFloat, kBytes, {{{kBytes, 2}}}},
      {HARD_SWISH, kFloat, kBytes},
      {RELU, kFloat, kNarrow, {{{kBytes, 2}, kI16V3}}},
      {RELU6, kFloat, kNarrow, {kI8V2, kI16V3}},
      {RELU_N1_TO_1, kFloat, kBytes}, {RELU_0_TO_1, kFloat},
      {LEAKY_RELU, kFloat, kNarrow, {{{{kI16}, 2}}}},
      {PRELU, kFloat, kNone, {}, 4},

      {ADD, kWords, kNarrow, {kI8V2, kI16V3, {{kI64}, 4}}, 6},
      {SUB, kWords, kNarrow, {kI8V2, {{kI64}, 4}, {{kI16}, 5}}, 5, {3}},
      {MUL, kWords, kNarrow, {kI8V2, kI16V4, {{kI64}, 5}}, 6},
      {DIV, {kF32, kI32}, kNone, {}, 5, {2}},
      {ADD_N, {kF32, kI32}}, {ZEROS_LIKE, kWords},
      {FLOOR_DIV, {kF32, kI32}, kNone, {{{kFloat, 2}}}, 4},
      {FLOOR_MOD, kWords, kNone, {}, 4},
      {POW, kFloat, kNone, {}, 4}, {ATAN2, {kF32, kF64}},
      {MAXIMUM, kCommon, kNarrow, {kI8V2, kI16V4}, 5, {3}},
      {MINIMUM, kCommon, kNarrow, {kI8V2, kI16V4}, 5, {3}},

      {LOGICAL_NOT, kBools}, {LOGICAL_AND, kBools, kNone, {}, 4}, {LOGICAL_OR, kBools, kNone, {}, 4},
      {BITWISE_XOR, kBits, kNone, {}, 4}, {RIGHT_SHIFT, kBits, kNone, {}, 4},
      // They rescale quantised data before they compare it, which can make two values equal.
      {EQUAL, kWords | kBools, kNone, {}, 4}, {NOT_EQUAL, kWords | kBools, kNone, {}, 4},
      {LESS, kWords, kNone, {}, 4}, {LESS_EQUAL, kWords, kNone, {}, 4},
      {GREATER, kWords, kNone, {}, 4}, {GREATER_EQUAL, kWords, kNone, {}, 4},
      {SELECT, kCommon | kBools, kNarrow, {kI8V2}, 5, {3}},
      {SELECT_V2, kAny, kNarrow, {{{{kU32}, 2}}}, 5},

      {CAST, kAllDTypes - DTypeSet{kU4, kU64, kC128}, kNone,
       {{{{kU32}, 2}, {{kI8}, 3}, {{kU16}, 4}, {{kF16, kF64}, 5}, {{kI4}, 6}, {{kBF16}, 7}}}},
      {BITCAST, kIntegers - kPacked},
      {DEQUANTIZE, {kF16}, kNarrow | kPacked, {kI8V2, {{kI16, kF16}, 3}, {{kI4}, 6}, {{kU4}, 8}}},
      {QUANTIZE, kFloat, kNarrow},
      {REAL, kComplexes}, {IMAG, kComplexes},

      {SUM, kWords, kNarrow, {kI8V2}},
      {MEAN, kFloat, kNarrow, {kI8V2, kI16V3}},
      {REDUCE_PROD, kWords},
      {REDUCE_MAX, kCommon, kNarrow, {kI8V2, kI16V3}},
      {REDUCE_MIN, kCommon, kNarrow, {kI8V2, kI16V3}},
      {REDUCE_ANY, kBools}, {REDUCE_ALL, kBools}, {CUMSUM, kWords},
      {ARG_MAX, kBytes | DTypeSet{kF32, kI32}, kBytes, {kI8V2}},
      {ARG_MIN, kBytes | DTypeSet{kF32, kI32}, kBytes, {kI8V2}},
      {TOPK_V2, kCommon, kNarrow, {kI8V2, kI16V3}},
      {SOFTMAX, kFloat, kNarrow, {kI8V2, kI16V3}},
      {LOG_SOFTMAX, kFloat}, {L2_NORMALIZATION, kFloat, kNone, {}, 4},
      {LOCAL_RESPONSE_NORMALIZATION, kFloat}, {INSTANCE_NORM, kFloat}, {RMS_NORM, kFloat},
      {ROPE, kFloat}, {STABLEHLO_COMPOSITE, kFloat}, {DENSIFY, kFloat},

      {WHERE, kWords | kBytes | kBools, kNone, {{{kWords | kBytes, 2}}}},
      {UNIQUE, kWords | kBytes}, {NON_MAX_SUPPRESSION_V4, kFloat},
      {IF, kWords | kBytes | kBools}, {WHILE, kWords | kBytes | kBools},
      {READ_VARIABLE, kAny}, {ASSIGN_VARIABLE, kAny},
      {UNIDIRECTIONAL_SEQUENCE_LSTM, kFloat}, {UNIDIRECTIONAL_SEQUENCE_RNN, kFloat},

      {FULLY_CONNECTED, kFloat, kNarrow, {{{{kI8}, 4}, {{kI16}, 7}}}},
      // Its i32 is the exact product of i8 matrices.
      {BATCH_MATMUL, {kF32, kI32}, {kI8, kI16}, {kI8V2, kI16V3}, 5},
      {CONV_2D, kFloat, kNarrow, {{{{kI8}, 3}, kI16V4}}},
      {DEPTHWISE_CONV_2D, kFloat, kNarrow, {{{{kI8}, 3}, {{kI16}, 5}}}},
      {TRANSPOSE_CONV, kFloat, kNarrow, {{{{kI8, kI16}, 2}}}},
      {CONV_3D, kFloat}, {CONV_3D_TRANSPOSE, kFloat},
      {MAX_POOL_2D, kFloat | kNarrow, kNarrow, {kI8V2, kI16V3}},
      {AVERAGE_POOL_2D, kFloat, kNarrow, {kI8V2, kI16V3}},
      {RESIZE_BILINEAR, kFloat},
      {RESIZE_NEAREST_NEIGHBOR, kFloat | kNarrow, kNarrow, {kI8V2, kI16V4}},

      {RESHAPE, kAllDTypes, kIntegers}, {SQUEEZE, kAny, kNarrow}, {EXPAND_DIMS, kAny, kNarrow},
      {TRANSPOSE, kAny | DTypeSet{kI4}, kNarrow | DTypeSet{kI4},
       {kI8V2, {kBools, 3}, {{kI16}, 5}, {{kI4}, 7}, {{kBF16}, 8}, {{kF16}, 9}}, kMaxRank, {4, 6, 8}},
      {BROADCAST_TO, kAny, kNarrow, {{{kAllDTypes, 2}, {{kI8, kI16}, 3}, {{kF16}, 5}}}},
      {TILE, kCommon | kBools, kNarrow, {{{{kI8}, 3}}}},
      {FILL, kWords | kBools, kNone, {{{kBools, 2}}}},
      {SLICE, kAny, kNarrow, {kI8V2, kI16V4, {{kU32}, 6}, {{kF16}, 8}}, kMaxRank, {5}},
      {STRIDED_SLICE, kAny, kNarrow, {kI8V2, {kBools, 3}, {{kU32}, 7}}, kMaxRank, {4}},
      {REVERSE_V2, kCommon | kBools, kNarrow, {{{kBools, 2}, {{kI8}, 3}}}},
      {CONCATENATION, kCommon | kHalves | DTypeSet{kBool, kU32}, kNarrow,
       {kI8V2, kI16V3, {{kU32}, 4}, {{kF16}, 6}}},
      {PACK, kCommon, kNarrow, {kI8V2, kI16V3}},
      {UNPACK, kNarrow | DTypeSet{kF32, kI32}, kNarrow, {{{kBytes, 2}, kI16V4}}},
      {SPLIT, kCommon, kNarrow, {kI8V2, {{kI32}, 3}, kI16V4}},
      {SPLIT_V, kCommon, kNarrow, {kI8V2}},
      {PAD, kCommon, kNarrow, {kI8V2, kI16V3}, 5, {4}},
      {PADV2, kCommon | kBools, kNarrow, {kI8V2, kI16V3, {kBools, 5}}, 5, {4}},
      {MIRROR_PAD, kCommon, kNarrow, {kI8V2, kI16V3}},
      {DYNAMIC_UPDATE_SLICE, kWords | kBools},
      {SPACE_TO_DEPTH, kWords | kBytes, kBytes, {kI8V2}},
      {DEPTH_TO_SPACE, kWords | kBytes, kBytes, {kI8V2}},
      {SPACE_TO_BATCH_ND, kCommon, kNarrow, {kI8V2, kI16V4}, 4},
      {BATCH_TO_SPACE_ND, kCommon, kNarrow, {kI8V2, kI16V4}, 4},
      {GATHER, kCommon | kHalves | kBools, kNarrow, {kI8V2, {kBools, 3}, kI16V4}},
      {GATHER_ND, kCommon | kBools, kNarrow, {kI16V3, {kBools, 5}}},
      {EMBEDDING_LOOKUP, {kF32, kI4}}, {SCATTER_ND, kWords, kNone, {}, 6}, {ONE_HOT, kWords},
      {SHAPE, kAllDTypes}, {RANK, kAllDTypes}, {RANGE, {kI32}}, {BROADCAST_ARGS, {kI32}},
  });
  // clang-format on
  return *std::ranges::find(kKernels, code, &Kernel::code);
}

size_t DataPosition(Code code) {
  using enum Code;
  if (code == TRANSPOSE_CONV || code == CONV_3D_TRANSPOSE || code == ONE_HOT) return 2;
  constexpr std::array kSecond = {SPLIT, SELECT, SELECT_V2, FILL, EMBEDDING_LOOKUP, SCATTER_ND};
  return std::ranges::contains(kSecond, code) ? 1 : 0;
}

}  // namespace

bool Variant::Has(Code code, Workarounds workarounds) const {
  return !std::ranges::contains(undefined, code) &&
         !(workarounds.contains(Workaround::kTfliteOnlyOperators) &&
           std::ranges::contains(unimplemented, code));
}

wire::TensorType Variant::TypeFor(DType dtype) const {
  using enum wire::TensorType;
  // The dialect refuses these.
  constexpr wire::TensorType kLacking = VARIANT;
  static constexpr ByDType<wire::TensorType> kTypes = {{DType::kBool, BOOL},
                                                       {DType::kI4, INT4},
                                                       {DType::kI8, INT8},
                                                       {DType::kI16, INT16},
                                                       {DType::kI32, INT32},
                                                       {DType::kI64, INT64},
                                                       {DType::kU4, UINT4},
                                                       {DType::kU8, UINT8},
                                                       {DType::kU16, UINT16},
                                                       {DType::kU32, UINT32},
                                                       {DType::kU64, UINT64},
                                                       {DType::kF16, FLOAT16},
                                                       {DType::kBF16, BFLOAT16},
                                                       {DType::kF32, FLOAT32},
                                                       {DType::kF64, FLOAT64},
                                                       {DType::kC64, COMPLEX64},
                                                       {DType::kC128, COMPLEX128},
                                                       {DType::kI2, INT2},
                                                       {DType::kU2, kLacking},
                                                       {DType::kF4E2M1, kLacking},
                                                       {DType::kF8E4M3FN, FLOAT8_E4M3FN},
                                                       {DType::kF8E4M3FNUZ, kLacking},
                                                       {DType::kF8E5M2, FLOAT8_E5M2},
                                                       {DType::kF8E5M2FNUZ, kLacking},
                                                       {DType::kF8E8M0, kLacking}};
  return dtype == DType::kU4 ? uint4 : kTypes[dtype];
}

bool IsSymmetricIfWide(const TensorType& type) {
  return type.dtype != DType::kI16 || !type.quantization ||
         type.quantization->zero_points.front() == 0;
}

UnsupportedReason CheckDType(Code code, const TensorType& data) {
  const Kernel& kernel = KernelFor(code);
  const char* name = wire::EnumNameBuiltinOperator(code);
  if (!(data.quantization ? kernel.quantized : kernel.plain).contains(data.dtype)) {
    return StrFormat("{} takes no {}{}", name, data.quantization ? "quantised " : "", data.dtype);
  }
  if (code != Code::RESHAPE && !IsSymmetricIfWide(data)) {
    return StrFormat("{} takes no i16 with a zero point", name);
  }
  return std::nullopt;
}

UnsupportedReason CheckKernel(const Variant& variant, Code code, const NodeView& v) {
  if (!variant.Has(code, v.options.workarounds)) return "it has no such operator";
  if (UnsupportedReason reason = CheckDType(code, v.x)) return reason;
  const int64_t highest_rank = KernelFor(code).highest_rank;
  if (v.Avoids(Workaround::kHighRanks) && std::max(v.x.rank(), v.y.rank()) > highest_rank) {
    return StrFormat("{} takes at most {} axes", wire::EnumNameBuiltinOperator(code), highest_rank);
  }
  const bool avoids_groups = code == Code::CONV_2D && !variant.implements_grouped_convolution &&
                             v.Avoids(Workaround::kTfliteOnlyOperators);
  return Unless(!avoids_groups || v.attributes.Int(Attr::kGroups) == 1,
                "its convolution has one group, or one for each channel");
}

int32_t VersionFor(Code code, std::span<const TensorType* const> inputs) {
  const Kernel& kernel = KernelFor(code);
  const TensorType& data = *inputs[DataPosition(code)];
  // An operand of lower rank may come first, and be broadcast.
  const int64_t rank = std::ranges::max(inputs, {}, &TensorType::rank)->rank();
  int32_t version = 1;
  for (int32_t since :
       kernel.high_rank_versions | std::views::take(std::max<int64_t>(rank - 4, 0))) {
    version = std::max(version, since);
  }
  for (const Since& since : kernel.versions) {
    if (since.dtypes.contains(data.dtype)) version = std::max(version, since.version);
  }
  return version;
}

}  // namespace lockstep::tflite

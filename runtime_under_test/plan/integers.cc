// The passes that keep 8-bit integers as they are, where a graph turns them into wider numbers.
#include "runtime_under_test/plan/integers.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "runtime_under_test/kernels/products/geometry.h"
#include "runtime_under_test/plan/passes.h"

namespace lockstep::runtime {
namespace {

// Scaling an exact sum rounds up to three times, which the error of a shorter sum does not cover.
constexpr int64_t kFewestIntegerTerms = 4;
// No sum of so many products of 9-bit numbers overflows an i32.
constexpr int64_t kMostIntegerTerms = 1 << 15;

bool HasScaledBytes(const TensorType& type) {
  const auto is_moderate = [](float scale) { return scale > 0x1p-48 && scale < 0x1p48; };
  return BitsOf(type.dtype) == 8 && type.quantization &&
         std::ranges::all_of(type.quantization->scales, is_moderate);
}

// A slot, and the type that it is read as.
struct Read {
  SlotId slot;
  TensorType type;
};

Read OperandOf(const Step& step, size_t k) {
  return {step.operands[k], step.operation.operands[k]};
}

// Goes through a program's steps, of which a pass replaces some. The others stay, unless the new
// ones have left them unread.
class Rewriter {
 public:
  explicit Rewriter(Program& program) : program_(program), producers_(program.slots.size()) {}

  // `rewrite` may append steps. It returns what takes the place of the one that it is given.
  void Run(const std::function<std::optional<Step>(const Step&)>& rewrite, const Backend& backend) {
    bool changed = false;
    for (Step& step : std::exchange(program_.steps, {})) {
      std::optional<Step> other = rewrite(step);
      changed |= other.has_value();
      program_.steps.push_back(other ? *std::move(other) : std::move(step));
      const Step& added = program_.steps.back();
      const bool is_constant =
          std::ranges::all_of(added.operands, [&](SlotId id) { return WillBeConstant(id); });
      for (SlotId id : added.results) producers_[id] = {program_.steps.size() - 1, is_constant};
    }
    if (changed) RemoveDeadSteps(program_, backend);
  }

  Program& program() const { return program_; }

  // A copy, since appending moves the steps.
  std::optional<Step> ProducerOf(SlotId id, OpSet ops) const {
    if (id >= producers_.size() || !producers_[id]) return std::nullopt;
    const Step& step = program_.steps[producers_[id]->step];
    return ops.contains(step.operation.op) ? std::optional(step) : std::nullopt;
  }

  bool WillBeConstant(SlotId id) const {
    return program_.IsConstant(id) ||
           (id < producers_.size() && producers_[id] && producers_[id]->is_constant);
  }

 private:
  struct Producer {
    size_t step;
    bool is_constant;
  };

  Program& program_;
  // By slot, for those that were there at the start.
  std::vector<std::optional<Producer>> producers_;
};

// The quantised bytes that a float operand stands for.
struct Dequantized {
  // In the shape of the operand, once they have gone through the transpose.
  Read bytes;
  std::optional<Operation> transpose;

  Read Plain(Program& program) const {
    const auto plain = [&](const TensorType& type) {
      return TensorType{bytes.type.dtype, type.shape};
    };
    if (!transpose) return {bytes.slot, plain(bytes.type)};
    return {program.Append({Op::kTranspose,
                            transpose->attributes,
                            {plain(transpose->operands[0])},
                            {plain(transpose->results[0])}},
                           {bytes.slot}),
            plain(bytes.type)};
  }
};

std::optional<Dequantized> FindDequantized(const Rewriter& rewriter, const Read& floats) {
  const std::optional<Step> transpose = rewriter.ProducerOf(floats.slot, {Op::kTranspose});
  const Read source = transpose ? OperandOf(*transpose, 0) : floats;
  const std::optional<Step> dequantize = rewriter.ProducerOf(source.slot, {Op::kDequantize});
  if (!dequantize || floats.type.dtype != DType::kF32) return std::nullopt;
  Dequantized found = {OperandOf(*dequantize, 0)};
  if (transpose) found.transpose = transpose->operation;
  TensorType& type = found.bytes.type;
  if (!HasScaledBytes(type)) return std::nullopt;
  if (std::optional<int64_t>& axis = type.quantization->axis) {
    // A view may have given the floats another shape.
    if (source.type.shape != type.shape) return std::nullopt;
    if (transpose) {
      if (transpose->operation.results[0] != floats.type) return std::nullopt;
      const Ints& permutation = transpose->operation.attributes.List(Attr::kPermutation);
      axis = std::ranges::find(permutation, *axis) - permutation.begin();
    }
  }
  type.shape = floats.type.shape;
  return found;
}

bool HasTilesForBytes(const Operation& product) {
  if (product.op == Op::kConv) return product.channels_last;
  return product.op == Op::kMatMul && product.block_size == 0 && SharesWeights(product) &&
         product.operands[0].element_count() > 0;
}

size_t AddOperand(Step& step, const Read& operand) {
  step.operands.push_back(operand.slot);
  step.operation.operands.push_back(operand.type);
  return step.operands.size() - 1;
}

void SetOperand(Step& step, size_t k, const Read& operand) {
  step.operands[k] = operand.slot;
  step.operation.operands[k] = operand.type;
}

// The sums of the integers are then multiplied by both scales.
std::optional<Step> OnDequantized(const Rewriter& rewriter, const Step& step) {
  const Operation& operation = step.operation;
  if (!HasTilesForBytes(operation) || !rewriter.WillBeConstant(step.operands[1]))
    return std::nullopt;
  const std::optional<Dequantized> data = FindDequantized(rewriter, OperandOf(step, 0));
  const std::optional<Dequantized> weights = FindDequantized(rewriter, OperandOf(step, 1));
  if (!data || !weights || !IsScaledByte(data->bytes.type)) return std::nullopt;
  const Quantization& of_data = *data->bytes.type.quantization;
  const Quantization& of_weights = *weights->bytes.type.quantization;
  const int64_t filter_axis = operation.op == Op::kConv ? 0 : operation.weights().rank() - 1;
  const Geometry geometry(operation);
  const int64_t terms = geometry.taps() * geometry.channels / geometry.groups;
  if (of_weights.axis.value_or(filter_axis) != filter_axis || geometry.filters == 0 ||
      terms < kFewestIntegerTerms || terms > kMostIntegerTerms) {
    return std::nullopt;
  }
  Program& program = rewriter.program();
  Step product = step;
  SetOperand(product, 0, data->Plain(program));
  SetOperand(product, 1, weights->Plain(program));
  product.operation.zero_points = {of_data.zero_points[0], of_weights.zero_points};
  std::vector<float> factors = of_weights.scales;
  for (float& factor : factors) factor *= of_data.scales[0];
  const size_t position =
      AddOperand(product, {program.AddConstant(std::as_bytes(std::span(factors))),
                           {DType::kF32, {std::ssize(factors)}}});
  std::vector<FusedOp>& epilogue = product.operation.epilogue;
  epilogue.insert(epilogue.begin(), {Op::kMul, {}, {position}});
  return product;
}

// Bytes that were cast to i32, less any zero points. ONNX's MatMulInteger is read so.
struct Widened {
  Read bytes;
  std::optional<Read> zero_points;
};

std::optional<Read> BytesBehindCast(const Rewriter& rewriter, const Read& wide) {
  const std::optional<Step> cast = rewriter.ProducerOf(wide.slot, {Op::kCast});
  if (!cast || (cast->operation.dtype() != DType::kI8 && cast->operation.dtype() != DType::kU8))
    return std::nullopt;
  return Read{cast->operands[0], {cast->operation.dtype(), wide.type.shape}};
}

std::optional<Widened> FindWidened(const Rewriter& rewriter, const Read& wide) {
  const std::optional<Step> sub = rewriter.ProducerOf(wide.slot, {Op::kSub});
  if (sub && (sub->operation.operands[0] != wide.type || sub->operation.results[0] != wide.type))
    return std::nullopt;
  const std::optional<Read> bytes = BytesBehindCast(rewriter, sub ? OperandOf(*sub, 0) : wide);
  if (!bytes) return std::nullopt;
  return Widened{*bytes, sub.transform(std::bind_back(OperandOf, 1))};
}

// Nothing unless they are constant bytes like the weights, and one or one for each column.
std::optional<Ints> ZeroPointsOfWeights(const Rewriter& rewriter, const Widened& weights) {
  if (!weights.zero_points) return Ints{0};
  const std::optional<Read> bytes = BytesBehindCast(rewriter, *weights.zero_points);
  if (!bytes || !rewriter.program().IsConstant(bytes->slot)) return std::nullopt;
  const TensorType& type = bytes->type;
  if (type.element_count() > 1 && type.element_count() != type.shape.back()) return std::nullopt;
  Ints zeros;
  for (std::byte zero :
       std::span(rewriter.program().slots[bytes->slot].constant, type.byte_size())) {
    zeros.push_back(type.dtype == DType::kI8 ? std::to_integer<int8_t>(zero)
                                             : std::to_integer<int64_t>(zero));
  }
  return zeros;
}

// For the cast of an i32 matmul to f32. The sums wrap as that matmul's do.
std::optional<Step> OnWidened(const Rewriter& rewriter, const Step& cast,
                              std::span<const int> uses) {
  if (cast.operation.op != Op::kCast || cast.operation.dtype() != DType::kI32 ||
      cast.operation.results[0].dtype != DType::kF32 || uses[cast.operands[0]] > 1) {
    return std::nullopt;
  }
  std::optional<Step> product = rewriter.ProducerOf(cast.operands[0], {Op::kMatMul});
  if (!product || product->operands.size() > 2 || product->operation.dtype() != DType::kI32 ||
      product->operation.results[0].element_count() == 0 || !HasTilesForBytes(product->operation) ||
      !rewriter.WillBeConstant(product->operands[1])) {
    return std::nullopt;
  }
  const std::optional<Widened> data = FindWidened(rewriter, OperandOf(*product, 0));
  const std::optional<Widened> weights = FindWidened(rewriter, OperandOf(*product, 1));
  if (!data || !weights || (data->zero_points && data->zero_points->type.element_count() > 1))
    return std::nullopt;
  std::optional<Ints> of_weights = ZeroPointsOfWeights(rewriter, *weights);
  if (!of_weights) return std::nullopt;
  SetOperand(*product, 0, data->bytes);
  SetOperand(*product, 1, weights->bytes);
  ZeroPoints zeros = {.weights = *std::move(of_weights)};
  if (data->zero_points) zeros.data_operand = AddOperand(*product, *data->zero_points);
  product->operation.zero_points = std::move(zeros);
  product->operation.results[0].dtype = DType::kF32;
  product->results = cast.results;
  return product;
}

// Quantising gives back the very integers that were dequantised, and keeps their order.
std::optional<Step> OnStoredIntegers(const Rewriter& rewriter, const Step& quantize) {
  const TensorType& result = quantize.operation.results[0];
  if (quantize.operation.op != Op::kQuantize || !IsScaledByte(result)) return std::nullopt;
  constexpr OpSet kMoves = {Op::kMaxPool,       Op::kTranspose,    Op::kSlice,
                            Op::kResizeNearest, Op::kSpaceToDepth, Op::kDepthToSpace};
  const std::optional<Step> move = rewriter.ProducerOf(quantize.operands[0], kMoves);
  const std::optional<Step> dequantize =
      rewriter.ProducerOf((move ? *move : quantize).operands[0], {Op::kDequantize});
  if (!dequantize || dequantize->operation.operands[0].WithShape(result.shape) != result)
    return std::nullopt;
  Operation operation = move ? move->operation : Operation{Op::kReshape, {}, {result}, {result}};
  operation.operands[0] = result.WithShape(operation.operands[0].shape);
  operation.results[0] = result.WithShape(operation.results[0].shape);
  return Step{std::move(operation), dequantize->operands, quantize.results};
}

}  // namespace

bool IsScaledByte(const TensorType& type) {
  return HasScaledBytes(type) && !type.quantization->axis;
}

void UseIntegerProducts(Program& program, const Backend& backend) {
  const std::vector<int> uses = program.CountUses();
  Rewriter rewriter(program);
  rewriter.Run(
      [&](const Step& step) {
        return OnDequantized(rewriter, step).or_else([&] {
          return OnWidened(rewriter, step, uses);
        });
      },
      backend);
}

void MoveIntegers(Program& program, const Backend& backend) {
  Rewriter rewriter(program);
  rewriter.Run(std::bind_front(OnStoredIntegers, std::cref(rewriter)), backend);
}

}  // namespace lockstep::runtime

#include "generators/conformance/suite.h"

#include <algorithm>
#include <array>
#include <utility>

#include "generators/graphs/form_rules.h"
#include "generators/random/edges.h"
#include "generators/random/scales.h"
#include "reference/evaluation/domain.h"
#include "reference/intervals/sharpness.h"
#include "specs/ops/operand_types.h"
#include "specs/ops/signature.h"
#include "specs/types/scalars.h"

namespace lockstep {
namespace {

using Subject = ConformanceSuite::Subject;

// Rank 0, one element, empty, just past a vector, 1 to 3 spatial axes, and the highest rank.
std::span<const Shape> EdgeShapes() {
  static const std::vector<Shape> kShapes = {
      {},         {1, 1, 1},    {2, 0, 3},       {3, 17},
      {2, 4, 10}, {4, 8, 4, 6}, {1, 2, 3, 4, 2}, {2, 1, 2, 1, 2, 1, 2, 3}};
  return kShapes;
}

constexpr int64_t kWidestVectorBits = 512;

using Forms = EnumSet<Form, kFormCount>;
constexpr Forms kOfOneValue = {Form::kUnary,    Form::kPredicate,  Form::kCast,
                               Form::kQuantize, Form::kDequantize, Form::kComplexPart};
constexpr Forms kOfTwoValues = {Form::kBinary, Form::kComparison, Form::kComplex};

// Just past the sizes at which kernels commonly start another block. Axis 1 is the long one, of the
// data or else of the result.
struct RealSize {
  Shape data;
  // Products have blocks of several sizes. Other operators are spared the cost of those between.
  bool only_products = false;
  int64_t least_filters = 0;
};

std::span<const RealSize> RealSizes() {
  static const std::vector<RealSize> kSizes = {
      {{3, 257}, true},       {{3, 1025}},         {{3, 4097}, true},
      {{2, 16385}},           {{3, 8}, true, 513}, {{1, 65, 4, 5}, true},
      {{1, 513, 3, 4}, true}, {{1, 1025, 3, 3}},   {{1, 8, 3, 3}, true, 513}};
  return kSizes;
}

constexpr Forms kOfRows = {Form::kMatMul, Form::kAccumulation, Form::kExtremum,  Form::kArgExtremum,
                           Form::kTopK,   Form::kAlongAxis,    Form::kLayerNorm, Form::kRmsNorm};
constexpr Forms kOfChannels = {Form::kConv,      Form::kConvTranspose, Form::kPool,
                               Form::kGroupNorm, Form::kBatchNorm,     Form::kLocalResponseNorm};

bool IsRealSizeOf(const RealSize& size, Op op) {
  if (size.only_products && !kWeightedOps.contains(op)) return false;
  if (size.data.size() > 2) return kOfChannels.contains(SpecOf(op).form);
  return kOfRows.contains(SpecOf(op).form) || op == Op::kBlockMatMul || op == Op::kDynamicMatMul;
}

// Those nodes of the class that work along the long axis.
NodeClass AlongLongAxis(const RealSize& size, Op op, const NodeClass& among) {
  return {among.name, [=](std::span<const TensorType> operands, const Attributes& attributes) {
            if (operands[0].shape != size.data || !among.holds(operands, attributes)) return false;
            if (attributes.Find(Attr::kAxis)) return attributes.Int(Attr::kAxis) == 1;
            if (attributes.Find(Attr::kAxes)) return attributes.List(Attr::kAxes) == Ints{1};
            const TensorType& last = operands[std::min<size_t>(1, operands.size() - 1)];
            return !kWeightedOps.contains(op) ||
                   (last.element_count() > 0 &&
                    last.shape[FilterAxis(op, last.rank())] >= size.least_filters);
          }};
}

// An operator of vectors takes it flattened.
Shape EdgeShapeFor(Op op, size_t index) {
  const Shape& shape = EdgeShapes()[index];
  return RuleFor(op).max_rank == 1 ? Shape{ElementCount(shape)} : shape;
}

// Builds one case with the generator's own rules, by drawing until a node is of the wanted class.
class CaseMaker {
 public:
  CaseMaker(const Subject& subject, const Support& support, InputMode mode, uint64_t stream)
      : subject_(subject),
        support_(support),
        random_(static_cast<uint64_t>(subject.op), stream),
        profile_{
            .mode = mode, .size = {6, 9}, .share_of_constants = 0.3, .dtypes = {subject.dtype}} {}

  void AddOnShape(const Shape& shape, const NodeClass& wanted) {
    const Tensor x = RandomTensor(random_, TypeFor(shape), {.mode = profile_.mode});
    Add(x, wanted, [](Proposal&) {});
  }

  // Whole numbers show a lost term, and others show a loss of precision.
  void AddOnRealSize(const RealSize& size, const NodeClass& wanted) {
    profile_.size = {12, 14};
    for (InputMode mode : {InputMode::kExact, InputMode::kOrdinary}) {
      profile_.mode = mode;
      AddOnShape(size.data, AlongLongAxis(size, subject_.op, wanted));
    }
  }

  // Extreme values may leave all of a composite's results unspecified, and its class untested.
  void AddOnOrdinaryValuesIfVacuous(const Shape& shape, const NodeClass& wanted) {
    const Sharpness first =
        MeasureSharpness(partial_.BoundsOf(partial_.graph().nodes()[0].results[0]));
    if (first.scalars == 0 || first.vacuous < first.scalars) return;
    profile_.mode = InputMode::kOrdinary;
    AddOnShape(shape, wanted);
  }

  void AddOnEveryValue(const NodeClass& wanted) {
    Add(TellingValues(TypeFor({}), 16), wanted, [](Proposal&) {});
  }

  // A column of values against a row of them.
  void AddOnEveryPair(const NodeClass& wanted) {
    const Tensor values = TellingValues(TypeFor({}), 8);
    const Tensor column(values.type().WithShape({values.shape()[0], 1}), values.bytes());
    Add(Tensor(values.type().WithShape({})), wanted, [&](Proposal& proposal) {
      const TensorType& partner = partial_.TypeOf(proposal.operands[1]);
      proposal.operands = {Leaf{column, false},
                           Leaf{InDomainOnly(TellingValues(partner, 8)), false}};
    });
  }

  EvaluatedCase Finish() && {
    std::vector<ValueId> outputs;
    for (const Node& node : partial_.graph().nodes()) outputs.append_range(node.results);
    return std::move(partial_).Finish(std::move(outputs));
  }

 private:
  TensorType TypeFor(Shape shape) {
    TensorType type = {subject_.dtype, std::move(shape)};
    if (subject_.quantized)
      type.quantization = RandomQuantization(random_, type, {profile_.mode, 8});
    return type;
  }

  Tensor InDomainOnly(Tensor partners) const {
    if (!HasTrait(subject_.op, Trait::kWholeDivision) || !kIntegers.contains(partners.dtype()))
      return partners;
    std::vector<Scalar> divisors = ReadScalars(partners);
    std::erase(divisors, 0);
    return MakeTensor({partners.dtype(), {std::ssize(divisors)}}, divisors);
  }

  // Some classes are impossible on some shapes. Then any valid node is added instead.
  void Add(const Tensor& x, const NodeClass& wanted, auto finish) {
    constexpr int kMostTries = 1000;
    constexpr int64_t kMostElements = 1 << 17;
    for (int tries = 0;; ++tries) {
      // Some classes, such as a concat of one operand, arise only from a node that does nothing.
      const bool identity = tries == kMostTries - 1;
      const NodeContext context = {random_,     profile_,       support_, partial_,
                                   subject_.op, Leaf{x, false}, x.type(), identity};
      Proposal proposal = Propose(context);
      std::vector<TensorType> types(proposal.operands.size());
      std::ranges::transform(proposal.operands, types.begin(),
                             [&](const Operand& operand) { return partial_.TypeOf(operand); });
      if (tries < kMostTries &&
          !wanted.holds(types, CompleteAttributes(subject_.op, proposal.attributes)))
        continue;
      finish(proposal);
      if (std::optional<PartialGraph::Trial> trial =
              partial_.Try(std::move(proposal), kMostElements)) {
        partial_.Add(*std::move(trial));
        return;
      }
    }
  }

  const Subject& subject_;
  const Support& support_;
  Random random_;
  Profile profile_;
  PartialGraph partial_;
};

}  // namespace

ConformanceSuite::ConformanceSuite(const Support& chosen, const Support& support)
    : support_(support) {
  for (const OpSpec& spec : OpTable()) {
    for (bool quantized : {false, true}) {
      // Quantised data movement is tested only on the dtypes of quantised arithmetic. The others
      // would repeat the unquantised cases.
      const DTypeSet quantizable =
          spec.quantized_dtypes &
          (spec.quantized == Quantized::kCarried ? kActivations : kQuantizable);
      for (DType dtype : (chosen[spec.op] & (quantized ? quantizable : spec.dtypes)).Members()) {
        AddSubject(
            {spec.op, dtype, quantized, ClassesOf(spec.op, dtype, quantized, support.dtypes())});
      }
    }
  }
}

void ConformanceSuite::AddSubject(Subject subject) {
  const auto position = static_cast<uint32_t>(subjects_.size());
  const Form form = SpecOf(subject.op).form;
  for (uint32_t node_class = 0; node_class < subject.classes.size(); ++node_class) {
    for (uint32_t shape = 0; shape < EdgeShapes().size(); ++shape) {
      if (Suits(EdgeShapeFor(subject.op, shape), subject.op))
        slots_.push_back({Family::kEdgeShape, position, node_class, shape});
    }
    if ((kOfOneValue | kOfTwoValues).contains(form))
      slots_.push_back({Family::kTellingValues, position, node_class});
  }
  slots_.push_back({Family::kLengths, position});
  for (uint32_t size = 0; size < RealSizes().size(); ++size) {
    if (!IsRealSizeOf(RealSizes()[size], subject.op)) continue;
    for (uint32_t node_class = 0; node_class < subject.classes.size(); ++node_class) {
      // Grouped convolutions have kernels of their own.
      if (node_class == 0 || subject.classes[node_class].name.starts_with("groups"))
        slots_.push_back({Family::kRealSize, position, node_class, size});
    }
  }
  subjects_.push_back(std::move(subject));
}

EvaluatedCase ConformanceSuite::CaseAt(int64_t index) const {
  const auto& [family, position, node_class, shape] = slots_[index];
  const Subject& subject = subjects_[position];
  const NodeClass& wanted = subject.classes[node_class];
  // The case does not depend on its index, and so not on which other operators were chosen.
  const uint64_t stream = std::ranges::fold_left(
      std::to_array<uint64_t>({static_cast<uint64_t>(subject.dtype), subject.quantized ? 1U : 0U,
                               static_cast<uint64_t>(family), node_class, shape}),
      uint64_t{0}, [](uint64_t key, uint64_t part) { return key << 8 | part; });
  constexpr std::array kInputModes = {InputMode::kExtreme, InputMode::kOrdinary,
                                      InputMode::kExtreme, InputMode::kExact};
  CaseMaker maker(subject, support_,
                  family == Family::kEdgeShape
                      ? kInputModes[(node_class + shape) % kInputModes.size()]
                      : InputMode::kOrdinary,
                  stream);
  if (family == Family::kEdgeShape) {
    maker.AddOnShape(EdgeShapeFor(subject.op, shape), wanted);
    if (IsComposite(subject.op))
      maker.AddOnOrdinaryValuesIfVacuous(EdgeShapeFor(subject.op, shape), wanted);
  } else if (family == Family::kRealSize) {
    maker.AddOnRealSize(RealSizes()[shape], wanted);
  } else if (family == Family::kLengths) {
    const NodeClass any = {"any", [](auto&&...) { return true; }};
    Shape row(std::max<int64_t>(RuleFor(subject.op).min_rank, 1), 1);
    const int64_t longest = 4 * kWidestVectorBits / std::max(BitsOf(subject.dtype), 8);
    for (; row.back() <= longest && Suits(row, subject.op); ++row.back())
      maker.AddOnShape(row, any);
  } else if (kOfOneValue.contains(SpecOf(subject.op).form)) {
    maker.AddOnEveryValue(wanted);
  } else {
    maker.AddOnEveryPair(wanted);
  }
  return std::move(maker).Finish();
}

}  // namespace lockstep

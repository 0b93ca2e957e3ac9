#include "runtime_under_test/converters/common/importer.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "runtime_under_test/plan/runtime.h"
#include "specs/io/npy.h"
#include "specs/types/limits.h"

namespace lockstep::runtime {
namespace {

bool Fits(const Shape& shape, const std::optional<Shape>& declared) {
  return !declared || std::ranges::equal(shape, *declared, [](int64_t size, int64_t stated) {
    return stated == kOpenSize || size == stated;
  });
}

std::string ShapeText(const std::optional<Shape>& shape) {
  if (!shape) return "of any shape";
  return StrFormat("[{:n:s}]", *shape | std::views::transform([](int64_t size) {
                     return size == kOpenSize ? "?" : std::to_string(size);
                   }));
}

// By ValueId: its id in the pruned graph, which has the inputs first and then the other values that
// are needed, in order.
std::vector<std::optional<ValueId>> IdsAfterPruning(const Graph& graph) {
  std::vector<bool> needed(graph.values().size());
  for (ValueId id : graph.outputs()) needed[id] = true;
  for (const Node& node : graph.nodes() | std::views::reverse) {
    if (std::ranges::none_of(node.results, [&](ValueId id) -> bool { return needed[id]; }))
      continue;
    for (ValueId id : node.results) needed[id] = true;
    for (ValueId id : node.operands) needed[id] = true;
  }
  std::vector<std::optional<ValueId>> ids(needed.size());
  ValueId next = 0;
  for (ValueId id : graph.inputs()) ids[id] = next++;
  for (ValueId id = 0; id < ids.size(); ++id) {
    if (needed[id] && !ids[id]) ids[id] = next++;
  }
  return ids;
}

auto OnlyElement(const auto& numbers) {
  if (numbers.size() != 1) Fail("an operand has {} elements where one is due", numbers.size());
  return numbers.front();
}

}  // namespace

std::vector<Tensor> Importer::RunAlone(Op op, std::vector<Tensor> operands,
                                       Attributes attributes) const {
  GraphBuilder builder;
  std::vector<ValueId> inputs;
  inputs.reserve(operands.size());
  for (const Tensor& operand : operands) inputs.push_back(builder.AddInput(operand.type()));
  std::vector<ValueId> results = builder.AddNode(op, std::move(inputs), std::move(attributes));
  const Case node = {std::move(builder).Build(std::move(results)), std::move(operands)};
  return options_.compute ? options_.compute(node) : Plan(node.graph).Run(node.inputs);
}

template <class Number>
std::vector<Number> Importer::NumbersOf(const Tensor& tensor, DType dtype) const {
  const Tensor plain({tensor.dtype(), tensor.shape()}, tensor.bytes());
  const Overflow overflow = dtype == DType::kI64 ? Overflow::kSaturate : Overflow::kUnspecified;
  const Tensor wide =
      tensor.dtype() == dtype
          ? tensor
          : RunAlone(Op::kCast, {plain}, {{Attr::kTo, dtype}, {Attr::kOverflow, overflow}}).front();
  return {std::from_range, wide.As<Number>()};
}

ValueId Importer::Input(const DeclaredType& declared, std::string name,
                        const std::optional<Shape>& usual_shape) {
  const size_t k = graph().inputs().size();
  const std::optional<GivenInput> given = options_.Given(k, name, declared);
  if (!given && !options_.inputs.empty()) {
    Fail("the model takes more than the {} inputs that were given", k);
  }
  std::optional<Shape> shape = given ? given->shape : declared.shape;
  if (!given && (!shape || std::ranges::contains(*shape, kOpenSize))) shape = usual_shape;
  if (!shape) {
    Fail("input {} ({:?}) is {}; give its shape with --shape, or its values with --input", k, name,
         ShapeText(declared.shape));
  }
  if (!Fits(*shape, declared.shape)) {
    Fail("input {} ({:?}) is {}, but was given as {}{}", k, name, ShapeText(declared.shape), *shape,
         AdviceOnLayout(*shape, *declared.shape));
  }
  const DType dtype =
      declared.dtype.value_or(given ? given->dtype.value_or(DType::kF32) : DType::kF32);
  const ValueId id = builder_.AddInput({dtype, *shape, declared.quantization}, std::move(name));
  fixed_.push_back(false);
  declared_inputs_.push_back(declared);
  return id;
}

ValueId Importer::Constant(Tensor tensor, std::string name) {
  ValidateType(tensor.type());
  const ValueId id = builder_.AddConstant(std::move(tensor), std::move(name));
  fixed_.push_back(true);
  return id;
}

ValueId Importer::OpaqueResult(Tensor tensor) {
  const ValueId id = Constant(std::move(tensor));
  fixed_[id] = false;
  return id;
}

ValueId Importer::EarlierInput(size_t k, const Tensor& array) {
  if (k >= graph().inputs().size() || !Fits(array.shape(), declared_inputs_[k].shape)) {
    Fail("input {} does not take {} in an earlier step", k, array.type());
  }
  const TensorType type = TypeOf(graph().inputs()[k]).WithShape(array.shape());
  earlier_inputs_.push_back(OpaqueResult(ArrayAs(array, type)));
  // Through a node, since readers rearrange constants at once. But none moves scales by axis.
  if (type.quantization && type.quantization->axis) return earlier_inputs_.back();
  return Add(Op::kReshape, {earlier_inputs_.back()}, {{Attr::kShape, type.shape}});
}

std::vector<ValueId> Importer::AddNode(Op op, std::vector<ValueId> operands,
                                       Attributes attributes) {
  std::vector<ValueId> results = builder_.AddNode(op, operands, std::move(attributes), node_name_);
  fixed_.resize(graph().values().size(),
                std::ranges::all_of(operands, [&](ValueId id) { return IsFixed(id); }));
  return results;
}

ValueId Importer::Add(Op op, std::vector<ValueId> operands, Attributes attributes) {
  return AddNode(op, std::move(operands), std::move(attributes)).front();
}

const Node* Importer::ProducerOf(ValueId id) const {
  const std::optional<NodeId> producer = graph().values()[id].producer;
  return producer ? &graph().nodes()[*producer] : nullptr;
}

Tensor Importer::GivenValue(ValueId input) {
  const size_t k = std::ranges::find(graph().inputs(), input) - graph().inputs().begin();
  const std::string& name = graph().values()[input].name;
  const std::optional<GivenInput> given = options_.Given(k, name, {DTypeOf(input), ShapeOf(input)});
  if (!given || !given->array) {
    Fail("this depends on the values of input {} ({:?}); give them with --input", k, name);
  }
  depends_on_values_ = true;
  Note(StrFormat("The graph is specialised to the given values of input {} ({:?}).", k, name));
  return ArrayAs(*given->array, TypeOf(input));
}

void Importer::Compute(const Node& node) {
  for (ValueId id : node.results) CheckByteCount(TypeOf(id).byte_size(), "a computed constant");
  std::vector<Tensor> operands;
  operands.reserve(node.operands.size());
  for (ValueId id : node.operands) {
    operands.push_back(IsConstant(id) ? *graph().values()[id].constant : computed_.at(id));
  }
  const std::vector<Tensor> results = RunAlone(node.op, std::move(operands), node.attributes);
  for (const auto& [id, result] : std::views::zip(node.results, results)) {
    computed_.emplace(id, Tensor(TypeOf(id), result.bytes()));
  }
}

Tensor Importer::Known(ValueId id) {
  if (IsConstant(id)) return *graph().values()[id].constant;
  std::set<ValueId> missing;
  for (std::vector pending = {id}; !pending.empty();) {
    const ValueId next = pending.back();
    pending.pop_back();
    if (IsConstant(next) || computed_.contains(next) || !missing.insert(next).second) continue;
    if (const Node* node = ProducerOf(next)) pending.append_range(node->operands);
  }
  for (ValueId next : missing) {
    if (const Node* node = ProducerOf(next)) {
      Compute(*node);
    } else {
      computed_.emplace(next, GivenValue(next));
    }
  }
  return computed_.at(id);
}

Ints Importer::KnownInts(ValueId id) {
  if (HasFloatScalars(DTypeOf(id))) Fail("an operand is {} where integers are due", TypeOf(id));
  return NumbersOf<int64_t>(Known(id), DType::kI64);
}

std::vector<double> Importer::KnownReals(ValueId id) {
  return NumbersOf<double>(Known(id), DType::kF64);
}

bool Importer::Holds(ValueId condition) {
  if (DTypeOf(condition) != DType::kBool) Fail("a condition is {}", TypeOf(condition));
  has_branches_ = true;
  return KnownInt(condition) != 0;
}

int64_t Importer::KnownInt(ValueId id) { return OnlyElement(KnownInts(id)); }

double Importer::KnownReal(ValueId id) { return OnlyElement(KnownReals(id)); }

void Importer::CountIteration() {
  if (++iterations_ > kMaxIterations) {
    Fail("the model's loops are past the limit of {} iterations", kMaxIterations);
  }
}

void Importer::Declare(ValueId id, const DeclaredType& declared, std::string name) {
  const TensorType& type = graph().TypeOf(id);
  if (declared.dtype.value_or(type.dtype) != type.dtype || !Fits(type.shape, declared.shape)) {
    Fail("the file declares {:?} to be {} {}, but it comes out as {}", name,
         declared.dtype.value_or(type.dtype), ShapeText(declared.shape), type);
  }
  if (graph().values()[id].name.empty()) builder_.NameValue(id, std::move(name));
}

void Importer::Note(std::string note) {
  if (noted_.insert(note).second) notes_.push_back(std::move(note));
}

Model Importer::Finish(std::vector<ValueId> outputs) && {
  if (options_.inputs.size() > graph().inputs().size()) {
    Fail("the model takes {} inputs, but {} were given", graph().inputs().size(),
         options_.inputs.size());
  }
  const size_t output_count = outputs.size();
  if (std::ranges::any_of(file_nodes_, &FileNode::opaque)) {
    for (const FileNode& node : file_nodes_) {
      for (const FileNode::Result& result : node.results) outputs.push_back(result.value.value());
    }
  }
  const Graph whole = std::move(builder_).Build(std::move(outputs));
  const std::vector<std::optional<ValueId>> ids = IdsAfterPruning(whole);
  for (FileNode& node : file_nodes_) {
    for (FileNode::Result& result : node.results) result.value = ids[result.value.value()];
  }
  std::vector<ValueId> earlier_inputs;
  for (ValueId id : earlier_inputs_) {
    if (ids[id]) earlier_inputs.push_back(*ids[id]);
  }
  const Graph pruned = Pruned(whole);
  return {.graph = pruned.WithOutputs({std::from_range, pruned.outputs().first(output_count)}),
          .notes = std::move(notes_),
          .depends_on_values = depends_on_values_,
          .file_nodes = std::move(file_nodes_),
          .has_branches = has_branches_,
          .earlier_inputs = std::move(earlier_inputs),
          .declared_inputs = std::move(declared_inputs_)};
}

std::optional<Model> Importer::FinishIfOnlyInputs() {
  if (!options_.only_inputs) return std::nullopt;
  const ValueId placeholder = Constant(Tensor({DType::kBool}));
  return std::move(*this).Finish({placeholder});
}

void RefuseUnsupported(const std::set<std::string>& operators_and_types) {
  if (operators_and_types.empty()) return;
  throw UnsupportedModel(StrFormat("unsupported: {:n:s}", operators_and_types));
}

}  // namespace lockstep::runtime

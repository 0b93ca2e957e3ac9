#include "runtime_under_test/converters/tflite/reader.h"

#include <ranges>
#include <utility>

#include "runtime_under_test/converters/tflite/rules.h"
#include "runtime_under_test/converters/tflite/signatures.h"
#include "specs/types/limits.h"

namespace lockstep::runtime {
namespace tflite {
namespace {

auto OperatorsOf(const wire::SubGraph& subgraph) {
  return std::views::iota(size_t{0}, flatbuffers::VectorLength(subgraph.operators())) |
         std::views::transform([&](size_t i) -> const wire::Operator& {
           return EntryOf(subgraph.operators(), i, "operator");
         });
}

constexpr std::array kOfResources = {Code::VAR_HANDLE, Code::READ_VARIABLE, Code::ASSIGN_VARIABLE};
// These may give other shapes than the file has, and so may all that follows them.
constexpr std::array kOfOpenShapes = {Code::IF,
                                      Code::WHILE,
                                      Code::READ_VARIABLE,
                                      Code::WHERE,
                                      Code::UNIQUE,
                                      Code::NON_MAX_SUPPRESSION_V4,
                                      Code::NON_MAX_SUPPRESSION_V5};

const Rule* RuleOf(const File& file, const wire::Operator& op) {
  const std::optional<Code> code = file.CodeOf(op);
  if (code == Code::CUSTOM) return FindCustomRule(file.OperatorName(op));
  return code ? FindRule(*code) : nullptr;
}

std::set<std::string> UnsupportedIn(const File& file) {
  std::set<std::string> unsupported;
  std::vector pending = {&file.Subgraph(0)};
  std::set<const wire::SubGraph*> seen;
  while (!pending.empty()) {
    const wire::SubGraph* subgraph = pending.back();
    pending.pop_back();
    if (!seen.insert(subgraph).second) continue;
    CheckNodeCount(flatbuffers::VectorLength(subgraph->operators()));
    unsupported.merge(file.UnsupportedStorage(*subgraph));
    for (const wire::Operator& op : OperatorsOf(*subgraph)) {
      const std::optional<Code> code = file.CodeOf(op);
      const Ints called = SubgraphsOf(op, code);
      for (int64_t index : called) pending.push_back(&file.Subgraph(index));
      if (called.empty() && !std::ranges::contains(kOfResources, code) && !RuleOf(file, op)) {
        unsupported.insert(file.OperatorName(op));
      }
    }
  }
  return unsupported;
}

// What all of a file's subgraphs share.
struct Reading {
  // Composites that call composites take time, even if they add no node.
  uint64_t operators = 0;
  bool trusts_shapes = true;
  // What stays from one run to the next: variable tensors, resources by their container and name,
  // and the subgraphs that CALL_ONCE has run.
  std::map<const wire::Tensor*, ValueId> variables;
  std::map<std::pair<std::string, std::string>, ValueId> resources;
  std::set<int64_t> called_once;

  bool KeepsState() const { return !variables.empty() || !resources.empty(); }
};

class SubgraphReader {
 public:
  SubgraphReader(Importer& to, const File& file, const wire::SubGraph& subgraph, Reading& reading,
                 int depth = 0)
      : to_(to), file_(file), subgraph_(subgraph), reading_(reading), depth_(depth) {
    CheckNesting(depth);
  }

  Values ModelInputs() const {
    Values inputs;
    for (int64_t index : IntsIn(subgraph_.inputs())) {
      const wire::Tensor& tensor = TensorAt(index);
      inputs.push_back(to_.Input(File::TypeOf(tensor), NameOf(tensor), IntsIn(tensor.shape())));
    }
    return inputs;
  }

  // NOLINTBEGIN(misc-no-recursion): kMaxNesting bounds it.
  Values Read(const Values& inputs) {
    Define(IntsIn(subgraph_.inputs()), inputs);
    for (const auto& [position, op] : std::views::enumerate(OperatorsOf(subgraph_))) {
      const Ints outputs = IntsIn(op.outputs());
      const bool is_handle = file_.CodeOf(op) == Code::VAR_HANDLE;
      to_.Within(StrFormat("operator {} ({})", position, file_.OperatorName(op)),
                 outputs.empty() ? "" : NameOf(TensorAt(outputs.front())),
                 [&] { Define(is_handle ? Ints() : outputs, ResultsOf(op)); });
      if (depth_ == 0 && !is_handle) Record(op, static_cast<int64_t>(position));
    }
    return ValuesOf(subgraph_.outputs());
  }

 private:
  Values ResultsOf(const wire::Operator& op) {
    CheckNodeCount(++reading_.operators);
    const Code code = *file_.CodeOf(op);
    reading_.trusts_shapes &= !std::ranges::contains(kOfOpenShapes, code);
    if (const Ints called = SubgraphsOf(op, code); !called.empty()) {
      return ResultsOfSubgraphs(code, called, ValuesOf(op.inputs()));
    }
    const Ints inputs = IntsIn(op.inputs());
    if (std::ranges::contains(kOfResources, code)) return UseResource(op, code, inputs);
    std::map<size_t, ValueId> updates;
    Call call = {.to = to_, .op = op, .updates = updates};
    const bool takes_blocks = code == Code::FULLY_CONNECTED || code == Code::EMBEDDING_LOOKUP;
    if (takes_blocks && inputs.size() > 1 && inputs[1] != -1) call.blocks = BlocksOf(inputs[1]);
    for (const auto [k, index] : std::views::enumerate(inputs)) {
      call.inputs.emplace_back();
      if (index != -1)
        call.inputs[k] = k == 1 && call.blocks ? StoredValueOf(index) : ValueOf(index);
    }
    for (int64_t index : IntsIn(op.outputs())) {
      call.results.push_back(TypeOf(TensorAt(index)));
    }
    const Rule& rule = *RuleOf(file_, op);
    Validate(rule, call);
    Values results = rule.read(call);
    for (const auto& [k, value] : updates) reading_.variables[&TensorAt(inputs[k])] = value;
    return results;
  }

  Values UseResource(const wire::Operator& op, Code code, const Ints& inputs) {
    if (code == Code::VAR_HANDLE) {
      const auto& options = Required(op.options_as<wire::VarHandleOptions>());
      for (int64_t index : IntsIn(op.outputs())) {
        handles_[index] = {flatbuffers::GetString(options.container()),
                           flatbuffers::GetString(options.shared_name())};
      }
      return {};
    }
    if (inputs.size() != (code == Code::READ_VARIABLE ? 1 : 2) || !handles_.contains(inputs[0])) {
      Fail("it does not take the result of a VAR_HANDLE in its own subgraph");
    }
    const auto& name = handles_.at(inputs[0]);
    if (code == Code::ASSIGN_VARIABLE) {
      reading_.resources[name] = ValueOf(inputs[1]);
      return {};
    }
    if (!reading_.resources.contains(name)) Fail("{:?} is read before it is assigned", name.second);
    // A node of its own, so that `check` can take the state that the target reports.
    const ValueId value = reading_.resources.at(name);
    return {to_.Add(Op::kReshape, {value}, {{Attr::kShape, to_.ShapeOf(value)}})};
  }

  Values ResultsOfSubgraphs(Code code, const Ints& called, Values values) {
    const auto run = [&](int64_t index) {
      return SubgraphReader(to_, file_, file_.Subgraph(index), reading_, depth_ + 1).Read(values);
    };
    const auto holds = [&](const Values& condition) {
      if (condition.empty()) Fail("it has no condition");
      return to_.Holds(condition.front());
    };
    if (code == Code::CALL_ONCE && !reading_.called_once.insert(called[0]).second) return {};
    if (called.size() == 1) return run(called[0]);
    if (code == Code::IF) {
      const int64_t branch = called[holds(values) ? 0 : 1];
      values.erase(values.begin());
      return run(branch);
    }
    while (holds(run(called[0]))) {
      to_.CountIteration();
      values = run(called[1]);
    }
    return values;
  }
  // NOLINTEND(misc-no-recursion)

  // An operator has no name, so it goes by its first result's.
  void Record(const wire::Operator& op, int64_t position) {
    FileNode node = {.op = file_.OperatorName(op)};
    for (int64_t index : IntsIn(op.outputs())) {
      if (node.name.empty()) node.name = NameOf(TensorAt(index));
      node.results.push_back({std::to_string(index), values_.at(index)});
    }
    if (node.name.empty()) node.name = StrFormat("operator {}", position);
    to_.Record(std::move(node));
  }

  const wire::Tensor& TensorAt(int64_t index) const {
    return EntryOf(subgraph_.tensors(), index, "tensor");
  }

  DeclaredType TypeOf(const wire::Tensor& tensor) const {
    DeclaredType type = File::TypeOf(tensor);
    if (!reading_.trusts_shapes) type.shape.reset();
    return type;
  }

  std::optional<Blocks> BlocksOf(int64_t index) {
    const wire::Blockwise* blocks = File::BlocksOf(TensorAt(index));
    if (!blocks) return std::nullopt;
    if (blocks->zero_points() >= 0) to_.Note("Blocks have zero points, which kernels ignore.");
    const Shape shape = to_.ShapeOf(StoredValueOf(index));
    if (shape.size() != 2 || blocks->block_size() < 1 || shape[1] % blocks->block_size() != 0) {
      Fail("blocks of {} for weights of the shape {}", blocks->block_size(), shape);
    }
    const ValueId scales = Reshape(to_, Cast(to_, ValueOf(blocks->scales()), DType::kF32),
                                   {shape[0], shape[1] / blocks->block_size()});
    // They are part of the weights, and no nodes of the file.
    return Blocks{to_.Constant(to_.Known(scales)), blocks->block_size()};
  }

  ValueId ValueOf(int64_t index) {
    if (File::BlocksOf(TensorAt(index))) {
      Fail("only the weights of FULLY_CONNECTED and EMBEDDING_LOOKUP may be quantised in blocks");
    }
    return StoredValueOf(index);
  }

  ValueId StoredValueOf(int64_t index) {
    if (const auto known = values_.find(index); known != values_.end()) return known->second;
    const wire::Tensor& tensor = TensorAt(index);
    if (tensor.is_variable()) return VariableOf(tensor);
    std::optional<Tensor> constant = file_.ConstantOf(tensor);
    if (!constant) Fail("tensor {} ({:?}) is read before it has a value", index, NameOf(tensor));
    return values_[index] = to_.Constant(*std::move(constant), NameOf(tensor));
  }

  // It starts at 0, whatever its buffer holds.
  ValueId VariableOf(const wire::Tensor& tensor) {
    if (!reading_.variables.contains(&tensor)) {
      const DeclaredType declared = File::TypeOf(tensor);
      const ValueId like = to_.Constant(Tensor({*declared.dtype, {}, declared.quantization}));
      reading_.variables[&tensor] =
          BroadcastTo(to_, ScalarLike(to_, like, 0), IntsIn(tensor.shape()));
    }
    return reading_.variables.at(&tensor);
  }

  Values ValuesOf(const flatbuffers::Vector<int32_t>* indices) {
    Values values;
    for (int64_t index : IntsIn(indices)) values.push_back(ValueOf(index));
    return values;
  }

  void Define(const Ints& indices, const Values& values) {
    if (indices.size() != values.size()) {
      Fail("the file lists {} tensors for {} values", indices.size(), values.size());
    }
    for (auto [index, value] : std::views::zip(indices, values)) {
      const wire::Tensor& tensor = TensorAt(index);
      const DeclaredType declared = TypeOf(tensor);
      const ValueId labelled = to_.DTypeOf(value) == declared.dtype
                                   ? Reinterpret(to_, value, declared.quantization)
                                   : value;
      to_.Declare(labelled, declared, NameOf(tensor));
      values_[index] = labelled;
    }
  }

  Importer& to_;
  const File& file_;
  const wire::SubGraph& subgraph_;
  Reading& reading_;
  int depth_;
  // By the index of the tensor.
  std::map<int64_t, ValueId> values_;
  std::map<int64_t, std::pair<std::string, std::string>> handles_;
};

Model ReadVariant(std::span<const std::byte> bytes, const Variant& variant,
                  const ReadOptions& options) {
  const File file(bytes, variant);
  if (!options.only_inputs) RefuseUnsupported(UnsupportedIn(file));
  Importer to(options);
  if (const std::vector<std::string> others = OtherSignatures(file); !others.empty()) {
    to.Note(StrFormat("This is its first subgraph. --signature takes another of {}.", others));
  }
  Reading reading;
  SubgraphReader reader(to, file, file.Subgraph(0), reading);
  const Values inputs = reader.ModelInputs();
  if (std::optional<Model> model = to.FinishIfOnlyInputs()) return *std::move(model);
  for (const std::vector<Tensor>& step : options.earlier_steps) {
    Values earlier;
    for (const Tensor& array : step) earlier.push_back(to.EarlierInput(earlier.size(), array));
    SubgraphReader(to, file, file.Subgraph(0), reading, 1).Read(earlier);
    if (!reading.KeepsState()) break;
  }
  Values outputs = reader.Read(inputs);
  Model model = std::move(to).Finish(std::move(outputs));
  model.keeps_state = reading.KeepsState();
  return model;
}

}  // namespace
}  // namespace tflite

Model ReadTflite(std::span<const std::byte> file, const ReadOptions& options) {
  return tflite::ReadVariant(file, tflite::kTflite, options);
}

Bytes WithTfliteSignature(std::span<const std::byte> file, const std::string& key) {
  return tflite::WithSignatureFirst(file, tflite::kTflite, key);
}

Bytes WithCircleSignature(std::span<const std::byte> file, const std::string& key) {
  return tflite::WithSignatureFirst(file, tflite::kCircle, key);
}

// The longer list goes at the end of the file, and the subgraph's offset to it is changed.
std::vector<FileSplice> AddTfliteOutputs(std::span<const std::byte> file,
                                         std::span<const AddedOutput> outputs) {
  const auto& subgraph =
      *flatbuffers::GetRoot<tflite::wire::Model>(file.data())->subgraphs()->Get(0);
  std::vector<int32_t> list = tflite::NumbersIn(subgraph.outputs());
  for (const AddedOutput& output : outputs) list.push_back(std::stoi(output.key));
  list.insert(list.begin(), static_cast<int32_t>(list.size()));

  const uint8_t* field = reinterpret_cast<const flatbuffers::Table&>(subgraph).GetAddressOf(
      tflite::wire::SubGraph::VT_OUTPUTS);
  const size_t field_at = field - reinterpret_cast<const uint8_t*>(file.data());
  Bytes appended(-file.size() % alignof(int32_t));
  const std::array offset = {static_cast<uint32_t>(file.size() + appended.size() - field_at)};
  appended.append_range(std::as_bytes(std::span(list)));
  return {{field_at, sizeof offset, {std::from_range, std::as_bytes(std::span(offset))}},
          {file.size(), 0, std::move(appended)}};
}

Model ReadCircle(std::span<const std::byte> file, const ReadOptions& options) {
  return tflite::ReadVariant(file, tflite::kCircle, options);
}

}  // namespace lockstep::runtime

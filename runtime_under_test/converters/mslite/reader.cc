#include "runtime_under_test/converters/mslite/reader.h"

#include <array>
#include <ranges>
#include <set>

#include "runtime_under_test/converters/mslite/operators.h"
#include "runtime_under_test/converters/mslite/tensors.h"

namespace lockstep::runtime {
namespace mslite {
namespace {

// By tag; null where the operator is not supported.
using ReadersByTag = std::array<const OperatorReader*, 256>;

ReadersByTag IndexByTag(std::initializer_list<OperatorTable> tables) {
  ReadersByTag readers = {};
  for (const OperatorReader& reader : tables | std::views::join) {
    readers[reader.tag.number] = &reader;
  }
  return readers;
}

const OperatorReader* ReaderFor(const Container& model, const StoredNode& node) {
  static const ReadersByTag kMsl1 = IndexByTag({Msl1Operators()});
  return model.is_msl1 ? kMsl1[node.tag] : FindMsl2Operator(node.tag);
}

std::set<std::string> UnsupportedIn(const Container& model) {
  std::set<std::string> unsupported;
  for (const StoredNode& node : model.nodes) {
    if (ReaderFor(model, node)) continue;
    unsupported.insert(node.operator_name.empty() ? StrFormat("operator {}", node.tag)
                                                  : std::string(node.operator_name));
  }
  for (const msl::Tensor* tensor : model.tensors) {
    if (auto feature = UnsupportedFeature(*tensor)) unsupported.insert(*std::move(feature));
  }
  return unsupported;
}

class ModelReader {
 public:
  ModelReader(const Container& model, const ReadOptions& options)
      : model_(model), to_(options), values_(model.tensors.size()) {}

  Model Read() && {
    for (uint32_t index : model_.inputs) ReadInput(index);
    if (std::optional<Model> model = to_.FinishIfOnlyInputs()) return *std::move(model);
    for (const auto& [position, node] : std::views::enumerate(model_.nodes)) {
      to_.Within(StrFormat("node {} ({})", position, node.operator_name), std::string(node.name),
                 [&] { ReadNode(node); });
    }
    Values outputs;
    for (uint32_t index : model_.outputs) outputs.push_back(Output(index));
    return std::move(to_).Finish(std::move(outputs));
  }

 private:
  const msl::Tensor& Undefined(uint32_t index) const {
    const msl::Tensor& tensor = *model_.tensors[index];
    if (values_[index] || flatbuffers::VectorLength(tensor.data()) > 0) {
      Fail("tensor {} is given a value twice", index);
    }
    return tensor;
  }

  void ReadInput(uint32_t index) {
    const msl::Tensor& tensor = Undefined(index);
    const bool may_be_scalar = flatbuffers::VectorLength(tensor.dims()) == 0;
    values_[index] = to_.Input(DeclaredTypeOf(tensor), NameOf(tensor),
                               may_be_scalar ? std::optional(Shape{}) : std::nullopt);
  }

  void ReadNode(const StoredNode& node) {
    const OperatorReader& reader = *ReaderFor(model_, node);
    if (node.inputs.size() < reader.fewest_operands) {
      Fail("it has {} inputs, and needs {}", node.inputs.size(), reader.fewest_operands);
    }
    if (reader.most_operands != kAnyNumber && node.inputs.size() > reader.most_operands) {
      Fail("it has {} inputs, and takes at most {}", node.inputs.size(), reader.most_operands);
    }
    if (node.outputs.empty()) Fail("it has no outputs");

    Call call(to_, model_, node, reader.op, values_);
    const Values results = reader.read(call);
    if (results.size() != node.outputs.size()) {
      Fail("it has {} outputs, and gives {}", node.outputs.size(), results.size());
    }
    for (const auto& [index, result, type] : std::views::zip(node.outputs, results, call.results)) {
      const msl::Tensor& tensor = Undefined(index);
      values_[index] = Represented(to_, result, type);
      to_.Declare(*values_[index], type, NameOf(tensor));
    }
  }

  ValueId Output(uint32_t index) {
    if (values_[index]) return *values_[index];
    const msl::Tensor& tensor = *model_.tensors[index];
    if (!HoldsConstant(tensor)) Fail("nothing gives a value to the output, tensor {}", index);
    return to_.Constant(DecodeConstant(tensor, 0, false), NameOf(tensor));
  }

  const Container& model_;
  Importer to_;
  // By tensor. Constants are not here, since how one is read depends on its user.
  std::vector<std::optional<ValueId>> values_;
};

}  // namespace

const OperatorReader* FindMsl2Operator(uint8_t tag) {
  static const ReadersByTag kReaders = IndexByTag(
      {ElementwiseOperators(), IndexingOperators(), LinearOperators(), NormalizationOperators(),
       RecurrentOperators(), ShapeOperators(), SpatialOperators()});
  return kReaders[tag];
}

}  // namespace mslite

Model ReadMindSporeLite(std::span<const std::byte> file, const ReadOptions& options) {
  const mslite::Container model = mslite::OpenContainer(file);
  if (!options.only_inputs) RefuseUnsupported(mslite::UnsupportedIn(model));
  return mslite::ModelReader(model, options).Read();
}

}  // namespace lockstep::runtime

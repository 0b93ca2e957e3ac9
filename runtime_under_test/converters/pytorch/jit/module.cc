#include <ATen/Parallel.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/ops/scalar_tensor.h>
#include <ATen/ops/zeros.h>
#include <caffe2/serialize/in_memory_adapter.h>
#include <caffe2/serialize/inline_container.h>
#include <torch/csrc/jit/serialization/import.h>
#include <torch/csrc/jit/serialization/import_read.h>
#include <torch/csrc/jit/serialization/pickle.h>

#include <algorithm>
#include <ranges>

#include "runtime_under_test/converters/pytorch/archives.h"
#include "runtime_under_test/converters/pytorch/jit/jit.h"
#include "specs/types/limits.h"

namespace lockstep::runtime::pytorch {
namespace {

using caffe2::serialize::PyTorchStreamReader;
using caffe2::serialize::PyTorchStreamWriter;

// LibTorch's messages run to many lines. An error in a script has its cause last, others first.
std::string CauseIn(std::string_view message) {
  std::vector<std::string_view> lines;
  for (const auto line : std::views::split(message, '\n')) {
    if (!line.empty()) lines.emplace_back(line);
  }
  if (lines.empty()) return "no cause is given";
  const std::string_view line =
      lines.front().contains("in the TorchScript interpreter") ? lines.back() : lines.front();
  return std::string(line.substr(0, line.find(". ")));
}

auto Explained(std::string_view failure, auto action) {
  try {
    return action();
  } catch (const Error&) {
    throw;
  } catch (const std::exception& error) {
    // A backtrace takes long to make.
    const auto* own = dynamic_cast<const c10::Error*>(&error);
    const std::string cause = CauseIn(own ? own->what_without_backtrace() : error.what());
    if (cause.contains("alloc_cpu") || cause == "std::bad_alloc") Fail("it ran out of memory");
    constexpr std::string_view kUnknown = "Unknown builtin op: ";
    if (cause.starts_with(kUnknown)) Fail("unsupported: {}", cause.substr(kUnknown.size()));
    Fail("{} (LibTorch: {})", failure, cause);
  }
}

constexpr std::string_view kDamaged = "the file is truncated or corrupt";

auto AdapterFor(FileBytes file) {
  return std::make_shared<caffe2::serialize::MemoryReadAdapter>(file.data(), std::ssize(file));
}

// LibTorch allocates what an archive claims before it unpacks anything.
void CheckUnpackedSize(PyTorchStreamReader& archive) {
  uint64_t total = 0;
  for (const std::string& name : archive.getAllRecords()) {
    const uint64_t size = archive.getRecordSize(name);
    total += size;
    CheckByteCount(std::max(size, total), "the unpacked archive");
  }
}

torch::jit::Module LoadForInference(FileBytes file, PyTorchStreamReader& archive) {
  CheckUnpackedSize(archive);
  if (archive.hasRecord("model.json")) {
    Fail("unsupported: the TorchScript of PyTorch 1.2 and older, which LibTorch no longer loads");
  }
  if (!archive.hasRecord("constants.pkl")) RefuseOtherArchive(archive.getAllRecords());
  torch::jit::Module module = torch::jit::load(AdapterFor(file), at::kCPU, false);
  if (!module.find_method("forward")) Fail("unsupported: a module with no method \"forward\"");
  for (torch::jit::Module part : module.modules()) {
    if (part.hasattr("training")) part.setattr("training", false);
  }
  return module;
}

c10::IValue ReadPickle(PyTorchStreamReader& archive, const std::string& name) {
  return torch::jit::readArchiveAndTensors(name, "", "", {}, {}, at::kCPU, archive);
}

// The file has their types and not their elements. A trace's sizes may be changed, but its weights
// and constants are made for its dtypes.
void AddTracedTypes(PyTorchStreamReader& archive, Program& program) {
  if (!archive.hasRecord("traced_inputs.pkl")) return;
  const auto by_method = ReadPickle(archive, "traced_inputs").toGenericDict();
  if (!by_method.contains("forward")) return;
  const std::vector<c10::IValue> leaves = LeavesOf(by_method.at("forward"));
  if (leaves.size() != program.inputs.size()) return;
  for (const auto& [input, leaf] : std::views::zip(program.inputs, leaves)) {
    const TensorType type = TypeOf(leaf.toTensor());
    input.declared.dtype = type.dtype;
    input.usual_shape = type.shape;
  }
}

void WritePickle(PyTorchStreamWriter& archive, const std::string& name, const c10::IValue& value) {
  std::string text;
  torch::jit::Pickler pickler([&](const char* data, size_t size) { text.append(data, size); });
  pickler.protocol();
  pickler.pushIValue(value);
  pickler.stop();
  for (const auto& [i, tensor] : std::views::enumerate(pickler.tensorData())) {
    archive.writeRecord(StrFormat("{}/{}", name, i), tensor.storage().data(),
                        tensor.storage().nbytes());
  }
  archive.writeRecord(name + ".pkl", text.data(), text.size());
}

void WriteParts(PyTorchStreamWriter& archive, const ModuleParts& parts) {
  // With an older version, the loader would give div and others their older meanings.
  archive.setMinVersion(caffe2::serialize::kProducedFileFormatVersion);
  torch::jit::Module module("__torch__.Model");
  module.register_attribute("training", c10::BoolType::get(), false);
  for (const auto& [name, tensor] : parts.attributes) module.register_buffer(name, ToTorch(tensor));
  WritePickle(archive, "data", module._ivalue());
  archive.writeRecord("code/__torch__.py", parts.code.data(), parts.code.size());

  std::vector<c10::IValue> constants;
  constants.reserve(parts.constants.size());
  for (const Tensor& tensor : parts.constants) constants.emplace_back(ToTorch(tensor));
  WritePickle(archive, "constants", c10::ivalue::Tuple::create(std::move(constants)));

  if (parts.traced_inputs.empty()) return;
  c10::impl::GenericList inputs(c10::AnyType::get());
  for (const TensorType& type : parts.traced_inputs) {
    inputs.emplace_back(at::zeros({}, ScalarTypeOf(type.dtype)).expand(type.shape));
  }
  c10::impl::GenericDict by_method(c10::StringType::get(),
                                   c10::ListType::create(c10::AnyType::get()));
  by_method.insert("forward", inputs);
  WritePickle(archive, "traced_inputs", by_method);
}

Bytes Archived(const std::function<void(PyTorchStreamWriter&)>& write) {
  return Explained("the model cannot be archived", [&] {
    Bytes bytes;
    PyTorchStreamWriter archive([&](const void* data, size_t size) {
      bytes.append_range(std::span(static_cast<const std::byte*>(data), size));
      return size;
    });
    write(archive);
    archive.writeEndOfFile();
    return bytes;
  });
}

class LinkedLibTorch : public LibTorch {
 public:
  // Campaigns are parallel across cases.
  LinkedLibTorch() { at::set_num_threads(1); }

  Program Describe(FileBytes file) const override {
    return Explained(kDamaged, [&] {
      PyTorchStreamReader archive(AdapterFor(file));
      Program program = DescribeForward(LoadForInference(file, archive));
      AddTracedTypes(archive, program);
      return program;
    });
  }

  std::vector<Tensor> Run(FileBytes file, std::span<const Tensor> inputs) const override {
    torch::jit::Module module = Explained(kDamaged, [&] {
      PyTorchStreamReader archive(AdapterFor(file));
      return LoadForInference(file, archive);
    });
    return Explained("the original cannot be run", [&] {
      const at::NoGradGuard no_autograd;
      const torch::jit::GraphOptimizerEnabledGuard as_written(false);
      size_t taken = 0;
      const c10::IValue result = module.forward(ArgumentsOf(module, [&](const std::string& name) {
        if (taken == inputs.size()) Fail("the input {:?} was not given", name);
        return ToTorch(inputs[taken++]);
      }));
      std::vector<Tensor> outputs;
      for (const c10::IValue& leaf : LeavesOf(result)) {
        outputs.push_back(FromTorch(
            leaf.isTensor() ? leaf.toTensor()
                            : at::scalar_tensor(leaf.toScalar(), leaf.toScalar().type())));
      }
      return outputs;
    });
  }

  Bytes Archive(const ModuleParts& parts) const override {
    return Archived([&](PyTorchStreamWriter& archive) { WriteParts(archive, parts); });
  }

  aten::Trace Trace(const ModuleParts& parts, std::span<const TensorType> inputs) const override {
    const Bytes file = Archive(parts);
    return Explained("the model cannot be traced", [&] {
      return TraceForward(torch::jit::load(AdapterFor(file), at::kCPU, false), inputs);
    });
  }

  Bytes Zip(const std::map<std::string, Bytes>& records) const override {
    return Archived([&](PyTorchStreamWriter& archive) {
      // As torch.export does. From this version on, it is recorded in `.data/version`.
      archive.setMinVersion(6);
      for (const auto& [name, bytes] : records)
        archive.writeRecord(name, bytes.data(), bytes.size());
    });
  }

  std::map<std::string, Bytes> Unzip(FileBytes file) const override {
    return Explained(kDamaged, [&] {
      PyTorchStreamReader archive(AdapterFor(file));
      CheckUnpackedSize(archive);
      std::map<std::string, Bytes> records;
      for (const std::string& name : archive.getAllRecords()) {
        const auto [data, size] = archive.getRecord(name);
        records[name].assign_range(std::span(static_cast<const std::byte*>(data.get()), size));
      }
      return records;
    });
  }

  std::vector<Tensor> SavedTensors(FileBytes file) const override {
    return Explained(kDamaged, [&] {
      PyTorchStreamReader archive(AdapterFor(file));
      std::vector<Tensor> tensors;
      for (const c10::IValue& leaf : LeavesOf(ReadPickle(archive, "data"))) {
        if (leaf.isTensor()) tensors.push_back(FromTorch(leaf.toTensor()));
      }
      return tensors;
    });
  }

  Datum WeightIn(FileBytes storage, const aten::StridedLayout& layout,
                 const std::string& name) const override {
    return Explained(kDamaged, [&] {
      const at::Tensor all =
          ToTorch({{layout.dtype, {std::ssize(storage) * 8 / BitsOf(layout.dtype)}}, storage});
      return DatumOf(all.as_strided(layout.shape, layout.strides, layout.offset), name);
    });
  }

  std::optional<std::vector<Parameter>> ParametersOf(const std::string& kind,
                                                     const std::string& overload) const override {
    const auto known = c10::Dispatcher::singleton().findSchema({kind, overload});
    if (!known) return std::nullopt;
    std::vector<Parameter> parameters;
    for (const c10::Argument& argument : known->schema().arguments()) {
      parameters.push_back(
          {argument.name(),
           argument.default_value().transform([](const auto& value) { return DatumOf(value); }),
           argument.alias_info() != nullptr && argument.alias_info()->isWrite()});
    }
    return parameters;
  }
};

}  // namespace
}  // namespace lockstep::runtime::pytorch

const lockstep::runtime::pytorch::LibTorch* LockstepLibTorch() {
  static const lockstep::runtime::pytorch::LinkedLibTorch kLinked;
  return &kLinked;
}

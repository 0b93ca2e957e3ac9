#include "harness/formats/without_libtorch/without_libtorch.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "harness/formats/without_libtorch/pickle.h"
#include "harness/formats/without_libtorch/strided.h"
#include "harness/formats/zip_archive.h"

namespace lockstep::runtime::pytorch {
namespace {

struct SchemaRow {
  // Such as "aten::add.Tensor". The rows are in order of it.
  const char* name;
  // In JSON.
  const char* parameters;
};

// NOLINTNEXTLINE(modernize-avoid-c-arrays): the build decides its length.
constexpr SchemaRow kSchemas[] = {
#include "aten_schemas.inc"
};

// NOLINTNEXTLINE(misc-no-recursion): a default is at most a list of numbers.
Datum DefaultIn(const nlohmann::json& value) {
  if (value.is_null()) return {};
  if (value.is_boolean()) return value.get<bool>();
  if (value.is_number_integer()) return value.get<int64_t>();
  if (value.is_number()) return value.get<double>();
  if (value.is_string()) return value.get<std::string>();
  List list = MakeList({});
  for (const nlohmann::json& item : value) list->push_back(DefaultIn(item));
  return list;
}

[[noreturn]] void RefuseTorchScript() {
  Fail(
      "reading TorchScript needs LibTorch, which the wheel lacks; save the model with "
      "torch.export.save (.pt2), or build Lockstep from source");
}

class TorchFiles : public LibTorch {
 public:
  Program Describe(FileBytes /*file*/) const override { RefuseTorchScript(); }

  std::vector<Tensor> Run(FileBytes /*file*/, std::span<const Tensor> /*inputs*/) const override {
    RefuseTorchScript();
  }

  Bytes Archive(const ModuleParts& parts) const override { return Zip(RecordsOfModule(parts)); }

  aten::Trace Trace(const ModuleParts& /*parts*/,
                    std::span<const TensorType> /*inputs*/) const override {
    Fail("writing a .pt2 file needs LibTorch, which the wheel lacks; build Lockstep from source");
  }

  Bytes Zip(const Records& records) const override {
    std::vector<std::pair<std::string, std::span<const std::byte>>> entries = {
        // With an older version, the loader would give div and others their older meanings.
        {"archive/.data/version", std::as_bytes(std::span(std::string_view("10\n")))},
        {"archive/byteorder", std::as_bytes(std::span(std::string_view("little")))}};
    for (const auto& [name, bytes] : records) entries.emplace_back("archive/" + name, bytes);
    return lockstep::Zip(entries);
  }

  Records Unzip(FileBytes file) const override {
    Records records;
    for (auto& [path, bytes] : lockstep::Unzip(file)) {
      records[path.substr(path.find('/') + 1)] = std::move(bytes);
    }
    return records;
  }

  std::vector<Tensor> SavedTensors(FileBytes file) const override {
    return PickledTensors(Unzip(file));
  }

  Datum WeightIn(FileBytes storage, const aten::StridedLayout& layout,
                 const std::string& name) const override {
    return std::make_shared<const Weight>(Gathered(storage, layout), name, IsRowMajor(layout));
  }

  std::optional<std::vector<Parameter>> ParametersOf(const std::string& kind,
                                                     const std::string& overload) const override {
    const std::string name = kind + "." + overload;
    const auto rows = std::ranges::equal_range(
        kSchemas, name, {}, [](const SchemaRow& row) { return std::string_view(row.name); });
    if (rows.empty()) return std::nullopt;
    std::vector<Parameter> parameters;
    for (const nlohmann::json& each : nlohmann::json::parse(rows.front().parameters)) {
      parameters.push_back(
          {each.at("name"),
           each.contains("default") ? std::optional(DefaultIn(each.at("default"))) : std::nullopt,
           each.contains("is_written")});
    }
    return parameters;
  }
};

}  // namespace

const LibTorch& WithoutLibTorch() {
  static const TorchFiles kFiles;
  return kFiles;
}

}  // namespace lockstep::runtime::pytorch

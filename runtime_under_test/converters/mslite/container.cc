#include "runtime_under_test/converters/mslite/container.h"

#include <algorithm>
#include <charconv>
#include <ranges>
#include <utility>

#include "mslite_msl1_generated.h"
#include "specs/types/error.h"
#include "specs/types/limits.h"

namespace lockstep::runtime::mslite {
namespace {

std::pair<int, int> ReleaseOf(std::string_view version) {
  constexpr std::string_view kPrefix = "MindSpore Lite ";
  std::pair release = {0, 0};
  if (!version.starts_with(kPrefix)) return release;
  const char* end = std::to_address(version.end());
  const char* dot = std::from_chars(version.data() + kPrefix.size(), end, release.first).ptr;
  if (dot != end) std::from_chars(dot + 1, end, release.second);
  return release;
}

Indices CheckedIndices(const flatbuffers::Vector<uint32_t>* list, size_t count,
                       std::string_view what) {
  const Indices indices = flatbuffers::make_span(list);
  for (uint32_t index : indices) {
    if (index >= count) Fail("the file refers to {} {}, but has only {}", what, index, count);
  }
  return indices;
}

StoredNode OpenNode(const auto& node, size_t tensor_count) {
  const std::string_view name = flatbuffers::GetStringView(node.name());
  if (!node.primitive()) Fail("the node {:?} has no operator", name);
  const auto tag = node.primitive()->value_type();
  return {
      name,
      std::to_underlying(tag),
      EnumNameOperator(tag),
      node.primitive()->value(),
      CheckedIndices(node.inputs(), tensor_count, "tensor"),
      CheckedIndices(node.outputs(), tensor_count, "tensor"),
      node.quant_type() == msl::QuantType::Weights ||
          node.quant_type() == msl::QuantType::OldWeights,
  };
}

template <class Root>
Container OpenAs(std::span<const std::byte> file, std::string_view if_unsound) {
  const auto* data = reinterpret_cast<const uint8_t*>(file.data());
  // A table takes at least four bytes, and each channel of each weight has one.
  const flatbuffers::Verifier::Options limits = {
      .max_tables = static_cast<flatbuffers::uoffset_t>(file.size() / 4)};
  if (!flatbuffers::Verifier(data, file.size(), limits).VerifyBuffer<Root>(nullptr)) {
    Fail("{}", if_unsound);
  }
  const Root& root = *flatbuffers::GetRoot<Root>(data);
  if (!root.tensors() || !root.nodes()) Fail("{}", if_unsound);
  CheckNodeCount(root.nodes()->size());

  const size_t count = root.tensors()->size();
  Container model = {std::same_as<Root, msl1::MetaGraph>,
                     ReleaseOf(flatbuffers::GetStringView(root.version())),
                     {root.tensors()->begin(), root.tensors()->end()},
                     {},
                     CheckedIndices(root.inputs(), count, "tensor"),
                     CheckedIndices(root.outputs(), count, "tensor")};
  if (model.inputs.empty() || model.outputs.empty()) Fail("the model lacks inputs or outputs");
  for (const auto* node : *root.nodes()) model.nodes.push_back(OpenNode(*node, count));
  if (const auto* subgraphs = root.subgraphs()) {
    if (subgraphs->empty()) Fail("the list of subgraphs is empty");
    const Indices listed = CheckedIndices(subgraphs->Get(0)->nodes(), model.nodes.size(), "node");
    CheckNodeCount(listed.size());
    model.nodes = listed | std::views::transform([&](uint32_t i) { return model.nodes[i]; }) |
                  std::ranges::to<std::vector>();
  }
  return model;
}

}  // namespace

Container OpenContainer(std::span<const std::byte> file) {
  constexpr std::string_view kUnsound = "the file is truncated or corrupt";
  if (file.size() < FLATBUFFERS_MIN_BUFFER_SIZE || file.size() >= FLATBUFFERS_MAX_BUFFER_SIZE) {
    Fail("{}: it has {} bytes", kUnsound, file.size());
  }
  if (msl::MetaGraphBufferHasIdentifier(file.data())) {
    Container model = OpenAs<msl::MetaGraph>(file, kUnsound);
    if (msl::GetMetaGraph(file.data())->obfuscated()) Fail("the model is obfuscated");
    return model;
  }
  return OpenAs<msl1::MetaGraph>(
      file, flatbuffers::BufferHasIdentifier(file.data(), "MSL1")
                ? kUnsound
                : "the file has no MSL2 or MSL1 identifier, and as a MindSpore Lite model from "
                  "before those it is truncated or corrupt");
}

}  // namespace lockstep::runtime::mslite

#include "harness/cli/feeds.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "specs/io/npy.h"

namespace lockstep::cli {
namespace {

// Several names may stand for one value, as after an Identity.
std::map<std::string, size_t> OutputsByName(const LoadedCase& loaded) {
  const Graph& graph = loaded.test_case.graph;
  std::map<std::string, size_t> positions;
  for (const auto [k, id] : std::views::enumerate(graph.outputs())) {
    positions.emplace(graph.values()[id].name, k);
    for (const auto& [key, value] : loaded.file_nodes |
                                        std::views::transform(&runtime::FileNode::results) |
                                        std::views::join) {
      if (value == id) positions.emplace(key, k);
    }
  }
  return positions;
}

// The input's name, if the output's fits.
std::optional<std::string> InputFor(std::string_view output, std::string_view from,
                                    std::string to) {
  const size_t star = from.find('*');
  if (star == std::string::npos) return output == from ? std::optional(to) : std::nullopt;
  if (output.size() + 1 < from.size() || !output.starts_with(from.substr(0, star)) ||
      !output.ends_with(from.substr(star + 1)) || !to.contains('*')) {
    return std::nullopt;
  }
  return to.replace(to.find('*'), 1, output.substr(star, output.size() + 1 - from.size()));
}

}  // namespace

std::vector<StoredArray> FedArrays(std::span<const std::string> feeds, const LoadedCase& loaded,
                                   std::span<const Tensor> outputs) {
  const Graph& graph = loaded.test_case.graph;
  const std::map<std::string, size_t> positions = OutputsByName(loaded);
  std::vector<StoredArray> arrays;
  for (const std::string& feed : feeds) {
    const size_t equals = feed.find('=');
    if (equals == std::string::npos) Fail("--feed {:?} should be OUTPUT=INPUT", feed);
    const size_t before = arrays.size();
    for (const auto& [name, k] : positions) {
      const auto input =
          InputFor(name, std::string_view(feed).substr(0, equals), feed.substr(equals + 1));
      const auto is_named = [&](ValueId id) { return graph.values()[id].name == input; };
      if (std::ranges::any_of(graph.inputs(), is_named)) {
        arrays.push_back(
            {StrFormat("the output {:?}", name), input.value(), DecodeNpy(EncodeNpy(outputs[k]))});
      }
    }
    if (arrays.size() == before) {
      Fail("--feed {:?} names no output and input of the model, whose outputs are {:n:s}", feed,
           std::views::keys(positions));
    }
  }
  return arrays;
}

}  // namespace lockstep::cli

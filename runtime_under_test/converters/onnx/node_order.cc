#include "runtime_under_test/converters/onnx/node_order.h"

#include <map>
#include <set>
#include <string_view>

namespace lockstep::runtime::onnx_reader {
namespace {

using NameSet = std::set<std::string_view>;

// The node's inputs, and what its subgraphs take from around them.
// NOLINTNEXTLINE(misc-no-recursion): Protobuf limits how deeply a file nests.
NameSet NamesReadBy(const onnx::NodeProto& node) {
  NameSet names(node.input().begin(), node.input().end());
  for (const onnx::AttributeProto& attribute : node.attribute()) {
    const onnx::GraphProto& graph = attribute.g();
    NameSet inner;
    for (const auto& output : graph.output()) inner.insert(output.name());
    for (const auto& each : graph.node()) inner.merge(NamesReadBy(each));
    for (const auto& input : graph.input()) inner.erase(input.name());
    for (const auto& tensor : graph.initializer()) inner.erase(tensor.name());
    for (const auto& each : graph.node()) {
      for (const std::string& name : each.output()) inner.erase(name);
    }
    names.merge(inner);
  }
  names.erase("");
  return names;
}

}  // namespace

// Depth first, with a stack of its own, since a chain of nodes may be very long.
std::vector<int> RunningOrder(const Nodes& nodes) {
  std::map<std::string_view, int> producers;
  for (int i = 0; i < nodes.size(); ++i) {
    for (const std::string& name : nodes[i].output()) producers.emplace(name, i);
  }
  enum class Progress : uint8_t { kUnseen, kWaiting, kPlaced };
  std::vector progress(nodes.size(), Progress::kUnseen);
  // Each waiting node, with the names that it has yet to look up.
  std::vector<std::pair<int, NameSet>> waiting;
  const auto visit = [&](int i) {
    if (progress[i] != Progress::kUnseen) return;
    progress[i] = Progress::kWaiting;
    waiting.emplace_back(i, NamesReadBy(nodes[i]));
  };
  std::vector<int> order;
  for (int first = 0; first < nodes.size(); ++first) {
    for (visit(first); !waiting.empty();) {
      auto& [i, names] = waiting.back();
      if (names.empty()) {
        progress[i] = Progress::kPlaced;
        order.push_back(i);
        waiting.pop_back();
        continue;
      }
      const auto producer = producers.find(names.extract(names.begin()).value());
      if (producer == producers.end()) continue;
      if (progress[producer->second] == Progress::kWaiting) {
        Fail("the nodes form a cycle: {:?}, a result of node {}, depends on itself",
             producer->first, producer->second);
      }
      visit(producer->second);
    }
  }
  return order;
}

}  // namespace lockstep::runtime::onnx_reader

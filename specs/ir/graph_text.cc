#include "specs/ir/graph_text.h"

#include <algorithm>
#include <ranges>

#include "specs/types/scalars.h"

namespace lockstep {
namespace {

std::string QuotedName(const std::string& name) {
  return name.empty() ? "" : StrFormat(" {:?}", name);
}

void AppendItem(std::string& list, std::string_view item) {
  if (!list.empty()) list += ", ";
  list += item;
}

std::string References(std::span<const ValueId> ids) {
  std::string list;
  for (ValueId id : ids) AppendItem(list, StrFormat("%{}", id));
  return list;
}

std::string Definition(const Graph& graph, ValueId id) {
  return StrFormat("%{}{}: {}", id, QuotedName(graph.values()[id].name), graph.TypeOf(id));
}

std::string Indented(const std::string& lines) {
  std::string text;
  for (const auto line : std::views::split(lines, '\n')) {
    if (!line.empty()) text += StrFormat("    {}\n", std::string_view(line));
  }
  return text;
}

// Its regions follow it, each with ids of its own.
// NOLINTNEXTLINE(misc-no-recursion): kMaxNesting bounds it.
std::string NodeLines(const Graph& graph, const Node& node) {
  std::string results;
  for (ValueId id : node.results) AppendItem(results, Definition(graph, id));
  std::string arguments = References(node.operands);
  std::string regions;
  for (const Attribute& attribute : node.attributes) {
    if (const auto* region = std::get_if<Region>(&attribute.value)) {
      regions +=
          StrFormat("  {}:\n{}", SpecOf(attribute.attr).name, Indented(ToString(*region->graph)));
    } else if (!IsDefault(node.op, attribute) && attribute.attr != Attr::kResults) {
      AppendItem(arguments, ToString(attribute));
    }
  }
  return StrFormat("{} = {}({}){}\n{}", results, node.op, arguments, QuotedName(node.name),
                   regions);
}

}  // namespace

std::string NodeLabel(const Node& node, NodeId id) {
  return StrFormat("node {}{} ({})", id, QuotedName(node.name), node.op);
}

std::string ElementsToString(const Tensor& tensor, size_t limit) {
  const std::vector<Scalar> scalars = ReadScalars(tensor);
  const auto text = [&](size_t i) { return ScalarToString(scalars[i], tensor.dtype()); };
  const size_t count = tensor.type().element_count();
  std::string list;
  for (size_t i = 0; i < std::min(count, limit); ++i) {
    AppendItem(list, kComplexes.contains(tensor.dtype())
                         ? StrFormat("({}, {})", text(2 * i), text(2 * i + 1))
                         : text(i));
  }
  if (count > limit) AppendItem(list, StrFormat("... {} more", count - limit));
  return StrFormat("[{}]", list);
}

// NOLINTNEXTLINE(misc-no-recursion): as above.
std::string ToString(const Graph& graph) {
  std::string text = graph.native_file() ? StrFormat("# {}\n", graph.native_file()->text) : "";
  size_t inputs = 0;
  for (ValueId id = 0; id < graph.values().size(); ++id) {
    const Value& value = graph.values()[id];
    if (value.constant) {
      text += StrFormat("{} = {}\n", Definition(graph, id), ElementsToString(*value.constant));
    } else if (!value.producer) {
      text += StrFormat("{} = input {}\n", Definition(graph, id), inputs++);
    } else if (const Node& node = graph.nodes()[*value.producer]; node.results.front() == id) {
      text += NodeLines(graph, node);
    }
  }
  return text + StrFormat("return {}\n", References(graph.outputs()));
}

}  // namespace lockstep

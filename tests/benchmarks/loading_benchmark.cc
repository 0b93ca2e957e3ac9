// How the time to read and to plan a model grows from 1,000 nodes to 10,000, in each format.
#include <algorithm>
#include <cmath>
#include <ctime>
#include <map>
#include <print>
#include <ranges>

#include "harness/formats/format.h"
#include "runtime_under_test/plan/runtime.h"
#include "specs/types/scalars.h"

namespace lockstep {
namespace {

constexpr int64_t kWidth = 4;

// Residual layers, each with its own weights. All their results are added up at the end, so as in
// a U-Net many are alive at once.
Graph Network(Op product, int nodes) {
  const bool on_images = product == Op::kConv;
  const TensorType type = {DType::kF32, on_images ? Shape{1, kWidth, 3, 3} : Shape{kWidth, kWidth}};
  const TensorType weights = on_images ? type.WithShape({kWidth, kWidth, 1, 1}) : type;
  GraphBuilder builder;
  ValueId x = builder.AddInput(type);
  std::vector<ValueId> layers(nodes / 4);
  for (ValueId& layer : layers) {
    const std::vector<double> values(kWidth * kWidth, 1.0 / static_cast<double>(x + 1));
    const ValueId y = builder.Add(product, {x, builder.AddConstant(MakeTensor(weights, values))});
    x = layer = builder.Add(Op::kAdd, {x, builder.Add(Op::kRelu, {y})});
  }
  for (ValueId layer : layers | std::views::reverse) x = builder.Add(Op::kAdd, {x, layer});
  return std::move(builder).Build({x});
}

using Texts = std::vector<std::string>;

Bytes BytesOf(std::string_view text) { return {std::from_range, std::as_bytes(std::span(text))}; }

// Lockstep writes no such file, so this does, for the network of matrices alone.
Bytes AsNnapiVector(const Graph& graph) {
  constexpr std::string_view kScalar =
      R"({{"type": "{}", "dims": [], "scale": 0, "zeroPoint": 0, "lifetime": "CONSTANT_COPY", "value": [0]}})";
  Texts operands;
  for (const Value& value : graph.values()) {
    operands.push_back(StrFormat(
        R"({{"type": "TENSOR_FLOAT32", "dims": {}, "scale": 0, "zeroPoint": 0, "lifetime": "{}", "value": {}}})",
        value.type.shape, value.constant ? "CONSTANT_COPY" : "TEMPORARY_VARIABLE",
        value.constant ? value.constant->As<float>() : std::span<const float>()));
  }
  const size_t zero = operands.size();
  operands.append_range(Texts{StrFormat(kScalar, "INT32"), StrFormat(kScalar, "BOOL")});
  const std::map<Op, std::pair<std::string, std::vector<size_t>>> calls = {
      {Op::kMatMul, {"BATCH_MATMUL", {zero + 1, zero + 1}}},
      {Op::kRelu, {"RELU", {}}},
      {Op::kAdd, {"ADD", {zero}}}};
  Texts operations;
  for (const Node& node : graph.nodes()) {
    auto [name, inputs] = calls.at(node.op);
    inputs.insert_range(inputs.begin(), node.operands);
    operations.push_back(
        StrFormat(R"({{"type": "{}", "inputs": {}, "outputs": {}}})", name, inputs, node.results));
  }
  return BytesOf(StrFormat(
      R"({{"operands": {::s}, "operations": {::s}, "inputs": [0], "outputs": {}, "inputValues": [{}], "expectedOutputs": [null]}})",
      operands, operations, graph.outputs(), Ints(kWidth * kWidth)));
}

// Processor time, which other work on the machine disturbs least.
double BestMilliseconds(auto work) {
  double best = INFINITY;
  for (int run = 0; run < 3; ++run) {
    const std::clock_t start = std::clock();
    work();
    best = std::min(best, 1e3 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC);
  }
  return best;
}

void MeasureLoading(const Format& format, Op product) {
  std::vector<double> reading;
  std::vector<double> planning;
  for (const int nodes : {1000, 10'000}) {
    const Graph graph = Network(product, nodes);
    const Bytes file = format.write ? format.write(graph, {}).bytes : AsNnapiVector(graph);
    runtime::Model model;
    reading.push_back(BestMilliseconds([&] { model = format.read(file, {}); }));
    planning.push_back(BestMilliseconds([&] { const runtime::Plan plan(model.graph); }));
  }
  std::println(
      "{:12} {:7} read {:6.1f} to {:6.1f} ms, x{:4.1f}; plan {:6.1f} to {:6.1f} ms, x{:4.1f}",
      format.name, product, reading[0], reading[1], reading[1] / reading[0], planning[0],
      planning[1], planning[1] / planning[0]);
}

}  // namespace
}  // namespace lockstep

int main() {  // NOLINT(bugprone-exception-escape)
  using namespace lockstep;
  for (const Format& format : Formats()) {
    if (format.name.ends_with(":narrow")) continue;
    MeasureLoading(format, Op::kMatMul);
    if (format.write) MeasureLoading(format, Op::kConv);
  }
}

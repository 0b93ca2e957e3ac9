#include "harness/campaign/probed_format.h"

#include <functional>
#include <ranges>

#include "harness/formats/format.h"
#include "reference/evaluation/specialize.h"

namespace lockstep {
namespace {

struct Writer {
  const Format* format;
  Workarounds workarounds;

  bool Applies(const Graph& graph, Respelling respelling) const {
    const WriteOptions options({respelling}, workarounds);
    return CanLegalize(graph, format->dialect(options)) &&
           format->write(graph, options).applied.contains(respelling);
  }

  WrittenModel Write(const Case& test_case) const {
    WriteOptions options(test_case.spelling, workarounds);
    options.exact_applied = false;
    return format->write(ModelOf(test_case), options);
  }

  std::vector<std::string> Operators(const Case& test_case) const try {
    return Write(test_case).operators;
  } catch (const Error&) {
    return {};
  }

  std::optional<Case> ReadBack(const Case& test_case) const try {
    runtime::ReadOptions options;
    for (const Tensor& input : test_case.inputs)
      options.inputs.push_back({input.shape(), input.dtype()});
    Case read = {format->read(Write(test_case).bytes, options).graph, {}, test_case.spelling};
    // A format may keep an input's scales on its user, so only the bytes carry over.
    for (const auto& [id, input] : std::views::zip(read.graph.inputs(), test_case.inputs)) {
      const TensorType& type = read.graph.TypeOf(id);
      if (type.dtype != input.dtype() || type.shape != input.shape()) return std::nullopt;
      read.inputs.emplace_back(type, input.bytes());
    }
    read.graph.CheckInputs(read.inputs);
    return read;
  } catch (const Error&) {
    return std::nullopt;
  }
};

}  // namespace

ProbedFormat ProbedFormatOf(const TargetInfo& info) {
  if (info.format.empty()) return {};
  const Writer writer = {&FindFormat(info.format), ParseWorkarounds(info.workarounds)};
  ProbedFormat probed = {writer.format->dialect({{}, writer.workarounds})};
  if (!writer.format->write) return probed;
  probed.applies = std::bind_front(&Writer::Applies, writer);
  probed.operators = std::bind_front(&Writer::Operators, writer);
  probed.similar_native = writer.format->similar_native;
  // Reading a program runs it, which is for a worker to do.
  if (!writer.format->is_program) probed.read_back = std::bind_front(&Writer::ReadBack, writer);
  return probed;
}

}  // namespace lockstep

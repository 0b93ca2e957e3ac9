#include <algorithm>
#include <ranges>
#include <set>

#include "generators/shrink/resized.h"
#include "generators/shrink/variants.h"
#include "specs/ir/model.h"

namespace lockstep {
namespace {

constexpr std::array kOtherSteps = {&Sequence::after, &Sequence::before};

DimensionNames DimensionsOf(const Case& test_case) {
  return NameDimensions(std::vector(
      std::from_range, StepsOf(test_case) | std::views::transform([](std::span<const Tensor> step) {
                         return TypesOf(step);
                       })));
}

// For each name, one input and axis that have it.
std::vector<std::pair<size_t, size_t>> OneAxisForEach(const DimensionNames& names) {
  std::set<std::string> seen = {""};
  std::vector<std::pair<size_t, size_t>> axes;
  for (size_t k = 0; k < names.size(); ++k) {
    for (size_t axis = 0; axis < names[k].size(); ++axis) {
      if (seen.insert(names[k][axis]).second) axes.emplace_back(k, axis);
    }
  }
  return axes;
}

void SetDimension(std::vector<Tensor>& step, const DimensionNames& names, const std::string& name,
                  int64_t size) {
  for (auto [tensor, of_axes] : std::views::zip(step, names)) {
    Shape shape = tensor.shape();
    for (auto [each, own_name] : std::views::zip(shape, of_axes)) {
      if (own_name == name) each = size;
    }
    tensor = Resized(tensor, shape, false);
  }
}

}  // namespace

Variants FewerSteps(const TracedCase& source) {
  const Case& whole = source.test_case;
  if (whole.sequence.empty()) co_return;
  TracedCase variant = source;
  Sequence& sequence = variant.test_case.sequence;
  sequence = {};
  co_yield variant;
  // The fault may need open sizes, and no second step.
  if (HasSeveralSizes(whole)) {
    variant.test_case.spelling.Insert(Respelling::kOpenShapes);
    co_yield variant;
    variant.test_case.spelling = whole.spelling;
  }
  for (const auto list : kOtherSteps) {
    for (size_t n = (whole.sequence.*list).size(); n-- > 0;) {
      sequence = whole.sequence;
      (sequence.*list).erase((sequence.*list).begin() + static_cast<std::ptrdiff_t>(n));
      co_yield variant;
    }
  }
  for (const State& link : whole.sequence.state) {
    sequence = whole.sequence;
    std::erase(sequence.state, link);
    co_yield variant;
  }
  const DimensionNames names = DimensionsOf(whole);
  for (const auto& [k, axis] : OneAxisForEach(names)) {
    sequence = whole.sequence;
    for (const auto list : kOtherSteps) {
      for (std::vector<Tensor>& step : sequence.*list) {
        SetDimension(step, names, names[k][axis], whole.inputs[k].shape()[axis]);
      }
    }
    co_yield variant;
  }
}

TracedCase OnlyState(const TracedCase& source, const State& link) {
  const Steps steps = StepsOf(source.test_case);
  const size_t own = source.test_case.sequence.before.size();
  Case only = {.spelling = source.test_case.spelling, .sequence = {.state = {{0, 1}}}};
  for (size_t n = 0; n < steps.size(); ++n) {
    const std::vector inputs = {steps[n][link.input],
                                steps[std::min(n + 1, steps.size() - 1)][link.input]};
    if (n == own) only.inputs = inputs;
    if (n != own) (n < own ? only.sequence.before : only.sequence.after).push_back(inputs);
  }
  GraphBuilder builder;
  const std::vector outputs = {builder.AddInput(only.inputs[0].type()),
                               builder.AddInput(only.inputs[1].type())};
  only.graph = std::move(builder).Build(outputs);
  return TracedCase::Original(std::move(only));
}

Variants SmallerSteps(const TracedCase& source) {
  const Sequence& whole = source.test_case.sequence;
  const DimensionNames names = DimensionsOf(source.test_case);
  for (const auto& [k, axis] : OneAxisForEach(names)) {
    for (const auto list : kOtherSteps) {
      for (size_t n = 0; n < (whole.*list).size(); ++n) {
        const int64_t length = (whole.*list)[n][k].shape()[axis];
        for (int64_t shorter : std::set<int64_t>{1, 2, 3, length / 2}) {
          if (shorter == 0 || shorter >= length) continue;
          TracedCase variant = source;
          SetDimension((variant.test_case.sequence.*list)[n], names, names[k][axis], shorter);
          co_yield std::move(variant);
        }
      }
    }
  }
}

}  // namespace lockstep

// Faults that show only when a pass has been at work.
#include <algorithm>
#include <utility>

#include "tests/planted/faults.h"

namespace lockstep::planted {
namespace {

using runtime::FusedOp;
using runtime::Program;
using runtime::Step;

void FusedBiasAddedTwice(Sabotage& runtime) {
  runtime.AfterPass("fuse_bias", [](Program& program) {
    for (Step& step : program.steps) {
      std::vector<FusedOp>& epilogue = step.operation.epilogue;
      if (step.operation.op == Op::kMatMul && !epilogue.empty())
        epilogue.push_back(epilogue.back());
    }
  });
}

void FusedReluLost(Sabotage& runtime) {
  runtime.AfterPass("fuse_activation", [](Program& program) {
    for (Step& step : program.steps) {
      if (step.operation.op != Op::kConv) continue;
      std::erase_if(step.operation.epilogue,
                    [](const FusedOp& fused) { return fused.op == Op::kRelu; });
    }
  });
}

// An element-wise result takes its operand's buffer even though a later step still reads that.
void OverwritesLiveBuffer(Sabotage& runtime) {
  runtime.AfterPass("reuse_buffers", [](Program& program) {
    for (size_t i = 0; i < program.steps.size(); ++i) {
      const Step& step = program.steps[i];
      const std::optional<int64_t> place = program.slots[step.operands[0]].offset;
      const auto reads_it = [&](const Step& later) {
        return std::ranges::contains(later.operands, step.operands[0]);
      };
      if (place && runtime::MayOverwrite(step.operation, 0) &&
          std::ranges::any_of(std::span(program.steps).subspan(i + 1), reads_it)) {
        program.slots[step.results[0]].offset = place;
      }
    }
  });
}

void FoldsSubBackwards(Sabotage& runtime) {
  runtime.BeforePass("fold_constants", [](Program& program) {
    for (auto& [operation, operands, results] : program.steps) {
      if (operation.op != Op::kSub) continue;
      if (!program.IsConstant(operands[0]) || !program.IsConstant(operands[1])) continue;
      std::swap(operands[0], operands[1]);
      std::swap(operation.operands[0], operation.operands[1]);
    }
  });
}

void SquareTransposeIsAView(Sabotage& runtime) {
  runtime.BeforePass("remove_views", [](Program& program) {
    for (Step& step : program.steps) {
      Operation& operation = step.operation;
      if (operation.op != Op::kTranspose || operation.operands[0] != operation.results[0]) continue;
      operation.op = Op::kReshape;
    }
  });
}

// A cast of a float that went through an integer reads the float instead.
void SkipsLossyMiddleCast(Sabotage& runtime) {
  runtime.BeforePass("remove_dead_steps", [](Program& program) {
    const std::vector<int> uses = program.CountUses();
    for (size_t i = 1; i < program.steps.size(); ++i) {
      const Step& first = program.steps[i - 1];
      Step& second = program.steps[i];
      if (first.operation.op != Op::kCast || second.operation.op != Op::kCast) continue;
      if (second.operands != first.results || uses[first.results[0]] > 1) continue;
      if (!kFloats.contains(first.operation.dtype()) ||
          !kIntegers.contains(second.operation.dtype()) ||
          !kFloats.contains(second.operation.results[0].dtype)) {
        continue;
      }
      second.operands = first.operands;
      second.operation.operands = first.operation.operands;
    }
  });
}

}  // namespace

std::span<const PlantedFault> PassFaults() {
  using enum FindingKind;
  static const std::vector<PlantedFault> kFaults = {
      {"fused-bias-added-twice", kValue, {"matmul", "add"}, FusedBiasAddedTwice, "fuse_bias"},
      {"fused-relu-lost", kValue, {"conv", "relu"}, FusedReluLost, "fuse_activation"},
      {"overwrites-live-buffer", kValue, {}, OverwritesLiveBuffer, "reuse_buffers"},
      {"folds-sub-backwards", kValue, {"sub"}, FoldsSubBackwards, "fold_constants"},
      {"square-transpose-is-a-view", kValue, {"transpose"}, SquareTransposeIsAView, "remove_views"},
      {"skips-lossy-middle-cast", kValue, {"cast"}, SkipsLossyMiddleCast, "remove_dead_steps"},
  };
  return kFaults;
}

}  // namespace lockstep::planted

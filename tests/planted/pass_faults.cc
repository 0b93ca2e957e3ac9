// Faults that show only when a pass has been at work.
#include <algorithm>
#include <utility>

#include "specs/ops/signature.h"
#include "tests/planted/faults.h"

namespace lockstep::planted {
namespace {

using runtime::FusedOp;
using runtime::Program;
using runtime::Step;

// Calls `rewrite` for each step that reads the result of an earlier one, with that one.
void ForEachPair(Program& program, const std::function<void(Step& producer, Step& user)>& rewrite) {
  for (auto user = program.steps.begin(); user != program.steps.end(); ++user) {
    for (Step& producer : std::span(program.steps.begin(), user)) {
      if (std::ranges::contains(user->operands, producer.results[0])) rewrite(producer, *user);
    }
  }
}

void EditFused(Sabotage& runtime, Op op, void (*edit)(const Operation& product, FusedOp& fused)) {
  runtime.AfterPass("fuse_activation", [=](Program& program) {
    for (Step& step : program.steps) {
      for (FusedOp& fused : step.operation.epilogue) {
        if (fused.op == op) edit(step.operation, fused);
      }
    }
  });
}

void FusedBiasAddedTwice(Sabotage& runtime) {
  const auto results_of_adds = std::make_shared<std::vector<runtime::SlotId>>();
  runtime.BeforePass("fuse_bias", [=](const Program& program) {
    results_of_adds->clear();
    for (const Step& step : program.steps) {
      if (step.operation.op == Op::kAdd) results_of_adds->push_back(step.results[0]);
    }
  });
  runtime.AfterPass("fuse_bias", [=](Program& program) {
    for (auto& [operation, operands, results] : program.steps) {
      if (operation.op == Op::kMatMul && std::ranges::contains(*results_of_adds, results[0]))
        operation.epilogue.push_back(operation.epilogue.back());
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
      if (place && !step.operation.members && runtime::MayOverwrite(step.operation, 0) &&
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
  runtime.BeforePass("choose_layout", [](Program& program) {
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

void FusedLeakyReluDropsAlpha(Sabotage& runtime) {
  EditFused(runtime, Op::kLeakyRelu, [](const Operation& product, FusedOp& fused) {
    if (product.op == Op::kMatMul) fused.attributes.Set(Attr::kAlpha, 0.01);
  });
}

// The clamp is to the stored 0, and not to the zero point.
void FusedClampIgnoresZeroPoint(Sabotage& runtime) {
  EditFused(runtime, Op::kClamp, [](const Operation& product, FusedOp& fused) {
    if (product.op == Op::kConv && product.rescales())
      fused = {Op::kRelu, CompleteAttributes(Op::kRelu, {})};
  });
}

void FusionRefusesF64(Sabotage& runtime) {
  runtime.BeforePass("fuse_activation", [](Program& program) {
    ForEachPair(program, [](const Step& relu, const Step& clamp) {
      if (relu.operation.op == Op::kRelu && clamp.operation.op == Op::kClamp &&
          relu.operation.dtype() == DType::kF64) {
        throw std::invalid_argument("unexpected data type for the clamp's bounds");
      }
    });
  });
}

// Removing a cast that does nothing, and then a product with a constant, leaves a name undefined.
void RewritesLeaveDanglingName(Sabotage& runtime) {
  runtime.BeforePass("remove_views", [](Program& program) {
    ForEachPair(program, [&](const Step& cast, const Step& mul) {
      if (cast.operation.op != Op::kCast || cast.operation.operands[0] != cast.operation.results[0])
        return;
      if (mul.operation.op == Op::kMul && program.IsConstant(mul.operands[1]))
        throw std::logic_error("no such tensor");
    });
  });
}

// What is left after folding truncates, so the two disagree.
void FloorDivTruncatesAtRunTime(Sabotage& runtime) {
  runtime.AfterPass("fold_constants", [](Program& program) {
    for (auto& [operation, operands, results] : program.steps) {
      if (operation.op == Op::kFloorDiv && operation.dtype() == DType::kI32)
        operation.op = Op::kTruncDiv;
    }
  });
}

// A scale that stretches its operand cannot move into the weights, and is lost on the way.
void FoldsStretchingMul(Sabotage& runtime) {
  runtime.BeforePass("fuse_bias", [](Program& program) {
    ForEachPair(program, [&](Step& mul, const Step& matmul) {
      Operation& scale = mul.operation;
      if (scale.op != Op::kMul || matmul.operation.op != Op::kMatMul || scale.rescales()) return;
      if (!program.IsConstant(mul.operands[1]) || scale.operands[0] == scale.results[0]) return;
      scale = {Op::kBroadcast,
               {{Attr::kShape, scale.results[0].shape}},
               {scale.operands[0]},
               scale.results};
      mul.operands.pop_back();
    });
  });
}

// The clamp is fused although the convolution is read elsewhere too, where it is then clamped.
void FusesClampDespiteOtherUser(Sabotage& runtime) {
  runtime.AfterPass("fuse_activation", [](Program& program) {
    ForEachPair(program, [&](const Step& conv, Step& clamp) {
      if (conv.operation.op != Op::kConv || clamp.operation.op != Op::kClamp) return;
      if (clamp.operands[0] != conv.results[0] || clamp.operation.results != conv.operation.results)
        return;
      for (Step& later : std::span(&clamp + 1, &program.steps.back() + 1)) {
        std::ranges::replace(later.operands, conv.results[0], clamp.results[0]);
      }
      for (runtime::Output& output : program.outputs) {
        if (output.slot == conv.results[0]) output.slot = clamp.results[0];
      }
    });
  });
}

// A write in place is seen through another name: that of a graph output.
void OverwritesAnOutput(Sabotage& runtime) {
  runtime.AfterPass("reuse_buffers", [](Program& program) {
    const std::vector<int> uses = program.CountUses();
    for (const auto& [operation, operands, results] : program.steps) {
      const std::optional<int64_t> place = program.slots[operands[0]].offset;
      const bool is_output =
          std::ranges::contains(program.outputs, operands[0], &runtime::Output::slot);
      if (place && is_output && uses[operands[0]] == 2 && !operation.members &&
          runtime::MayOverwrite(operation, 0)) {
        program.slots[results[0]].offset = place;
      }
    }
  });
}

}  // namespace

std::vector<PlantedFault> PassFaults() {
  using enum FindingKind;
  return {
      {"fused-bias-added-twice", kValue, {"matmul", "add"}, FusedBiasAddedTwice, "fuse_bias"},
      {"fused-relu-lost", kValue, {"conv", "relu"}, FusedReluLost, "fuse_activation"},
      {"overwrites-live-buffer", kValue, {}, OverwritesLiveBuffer, "reuse_buffers"},
      {"folds-sub-backwards", kValue, {"sub"}, FoldsSubBackwards, "fold_constants"},
      {"square-transpose-is-a-view",
       kValue,
       {"transpose"},
       SquareTransposeIsAView,
       "choose_layout"},
      {"skips-lossy-middle-cast", kValue, {"cast"}, SkipsLossyMiddleCast, "remove_dead_steps"},
      {"fused-leaky-relu-drops-alpha",
       kValue,
       {"matmul", "leaky_relu"},
       FusedLeakyReluDropsAlpha,
       "fuse_activation"},
      {"fused-clamp-ignores-zero-point",
       kValue,
       {"conv", "clamp"},
       FusedClampIgnoresZeroPoint,
       "fuse_activation"},
      {"fusion-refuses-f64", kRefused, {"relu", "clamp"}, FusionRefusesF64, "fuse_activation"},
      {"rewrites-leave-dangling-name",
       kRefused,
       {"cast", "mul"},
       RewritesLeaveDanglingName,
       "remove_views"},
      {"floor-div-truncates-at-run-time",
       kValue,
       {"floor_div"},
       FloorDivTruncatesAtRunTime,
       "fold_constants"},
      {"folds-stretching-mul", kValue, {"mul", "matmul"}, FoldsStretchingMul, "fuse_bias"},
      {"fuses-clamp-despite-other-user",
       kValue,
       {"conv", "clamp"},
       FusesClampDespiteOtherUser,
       "fuse_activation"},
      {"overwrites-an-output", kValue, {}, OverwritesAnOutput, "reuse_buffers"},
  };
}

}  // namespace lockstep::planted

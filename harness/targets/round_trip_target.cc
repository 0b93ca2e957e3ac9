#include "harness/targets/round_trip_target.h"

#include <ranges>
#include <utility>

#include "harness/targets/simd_target.h"
#include "runtime_under_test/converters/common/narrowing.h"
#include "runtime_under_test/plan/runtime.h"
#include "specs/io/npy.h"

namespace lockstep {
namespace {

// A reader needs the inputs' shapes, so the file is read at the first run, and again when they
// change.
class RoundTripRun : public Executable {
 public:
  RoundTripRun(const Format& format, ByteView file, PrepareOptions options)
      : format_(format), file_(file), options_(std::move(options)) {
    options_.model = nullptr;
  }

  std::vector<Tensor> Run(std::span<const Tensor> inputs) override {
    if (!loaded_ || reads_again_ || TypesOf(inputs) != read_for_) Load(inputs);
    if (keeps_state_) earlier_steps_.emplace_back(std::from_range, inputs);
    // Some formats keep quantisation out of their tensors' types.
    std::vector<Tensor> arrays;
    for (const auto& [input, id] : std::views::zip(inputs, graph_.inputs())) {
      arrays.push_back(ArrayAs(input, graph_.TypeOf(id)));
    }
    return loaded_->Run(arrays);
  }

 private:
  void Load(std::span<const Tensor> inputs) {
    const runtime::ReadOptions given = {
        .inputs = {std::from_range, inputs | std::views::transform(runtime::GivenInput::Of)},
        .earlier_steps = earlier_steps_};
    runtime::Model model = format_.read(file_, given);
    graph_ = std::move(model.graph);
    keeps_state_ = model.keeps_state;
    reads_again_ = model.depends_on_values || keeps_state_;
    read_for_ = TypesOf(inputs);
    loaded_ = SimdTarget({}).Prepare(graph_, options_);
  }

  const Format& format_;
  ByteView file_;
  PrepareOptions options_;
  Graph graph_;
  TensorTypes read_for_;
  bool reads_again_ = false;
  bool keeps_state_ = false;
  std::vector<std::vector<Tensor>> earlier_steps_;
  std::unique_ptr<Executable> loaded_;
};

class RoundTripTarget : public FileTarget {
 public:
  using FileTarget::FileTarget;

  TargetInfo Describe() const override { return DescribeThrough(format()); }

  std::unique_ptr<Executable> LoadFile(ByteView file, const PrepareOptions& options) override {
    return std::make_unique<RoundTripRun>(format(), file, options);
  }
};

// Stands where a user's code would, between the wide tensors and the narrow model.
class NarrowedRun : public Executable {
 public:
  NarrowedRun(const Graph& graph, std::unique_ptr<Executable> narrow)
      : graph_(graph), narrow_(std::move(narrow)) {}

  std::vector<Tensor> Run(std::span<const Tensor> inputs) override {
    const auto narrowed = [](const Tensor& x) {
      return runtime::Converted(x, Narrowed(x.dtype()));
    };
    std::vector<Tensor> outputs =
        narrow_->Run(std::vector(std::from_range, inputs | std::views::transform(narrowed)));
    for (auto [output, id] : std::views::zip(outputs, graph_.outputs())) {
      const DType dtype = graph_.TypeOf(id).dtype;
      if (output.dtype() != Narrowed(dtype)) {
        Fail("the narrowed model gave {} for {}", output.dtype(), dtype);
      }
      output = runtime::Converted(output, dtype);
    }
    return outputs;
  }

  std::vector<std::string> ForeignOperators() const override { return narrow_->ForeignOperators(); }
  PassResults Passes() const override { return narrow_->Passes(); }

 private:
  const Graph& graph_;
  std::unique_ptr<Executable> narrow_;
};

class NarrowedTarget : public Target {
 public:
  explicit NarrowedTarget(const Format& format) : narrow_(CreateRoundTripTarget(format)) {}

  TargetInfo Describe() const override { return narrow_->Describe(); }

  std::unique_ptr<Executable> Prepare(const Graph& graph, const PrepareOptions& options) override {
    return std::make_unique<NarrowedRun>(graph, narrow_->Prepare(graph, options));
  }

 private:
  std::unique_ptr<Target> narrow_;
};

}  // namespace

TargetInfo DescribeThrough(const Format& format) {
  TargetInfo info = SimdTarget(runtime::InstructionSets().front()).Describe();
  info.format = format.name;
  info.support = Support::Of(OpSet::All(), DTypesOf(format));
  if (!format.dialect({}).fixed_point) {
    std::erase_if(info.contract.relaxations, [](const Relaxation& relaxation) {
      return relaxation.kind == Relaxation::Kind::kDoubleRounding;
    });
  }
  info.contract.relaxations.append_range(format.relaxations);
  return info;
}

std::unique_ptr<FileTarget> CreateRoundTripTarget(const Format& format) {
  if (format.load_libraries) format.load_libraries();
  return std::make_unique<RoundTripTarget>(format);
}

std::unique_ptr<Target> CreateNarrowedTarget(const Format& format) {
  return std::make_unique<NarrowedTarget>(format);
}

}  // namespace lockstep

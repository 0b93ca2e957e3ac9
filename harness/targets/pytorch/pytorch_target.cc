#include <ATen/Context.h>
#include <ATen/Parallel.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/stack.h>
#include <c10/core/InferenceMode.h>
#include <torch/version.h>

#include <algorithm>
#include <new>
#include <ranges>

#include "harness/targets/pytorch/contract.h"
#include "harness/targets/pytorch/operators.h"
#include "harness/targets/pytorch_module.h"
#include "specs/ir/regions.h"
#include "specs/types/scalars.h"

namespace lockstep::pytorch {
namespace {

DType UnpackedDTypeOf(at::ScalarType type) {
  const std::vector<DType> dtypes = (kAllDTypes - kPacked).Members();
  const auto dtype = std::ranges::find(dtypes, type, ScalarTypeOf);
  if (dtype == dtypes.end()) Fail("PyTorch gave a {} tensor", c10::toString(type));
  return *dtype;
}

at::Tensor ToTorch(const Tensor& tensor) {
  const auto copy = [](const Tensor& whole_bytes) {
    at::Tensor result = at::empty(whole_bytes.shape(), ScalarTypeOf(whole_bytes.dtype()));
    std::ranges::copy(whole_bytes.bytes(), static_cast<std::byte*>(result.data_ptr()));
    return result;
  };
  if (!kPacked.contains(tensor.dtype())) return copy(tensor);
  const DType carrier = UnpackedDTypeOf(ScalarTypeOf(tensor.dtype()));
  return copy(MakeTensor({carrier, tensor.shape()}, ReadScalars<double>(tensor)));
}

// The dtype and shape are PyTorch's own, so that a wrong one shows.
Tensor FromTorch(const at::Tensor& tensor, const TensorType& expected) {
  const at::Tensor dense = tensor.contiguous();
  Tensor result({UnpackedDTypeOf(dense.scalar_type()), dense.sizes().vec()},
                {static_cast<const std::byte*>(dense.const_data_ptr()), dense.nbytes()});
  if (!kPacked.contains(expected.dtype) || tensor.scalar_type() != ScalarTypeOf(expected.dtype)) {
    return result;
  }
  return MakeTensor({expected.dtype, result.shape()}, ReadScalars<double>(result));
}

// oneDNN's bf16 products spread NaN under attributes that vary with the CPU. Treating that as a
// pass that can be switched off groups it into one finding, which hides no fault on finite values.
constexpr auto kNonFinitePass = "onednn_on_non_finite_bf16";
// A fault that goes away without oneDNN is not the reference's, and a baseline can ask for that.
constexpr auto kOneDnnPass = "onednn";

bool IsNonFiniteBF16(const at::Tensor& x) {
  return x.scalar_type() == at::kBFloat16 && !x.isfinite().all().item<bool>();
}

TensorTypes WithSizesOf(TensorTypes types, const Tensors& tensors) {
  for (auto [type, tensor] : std::views::zip(types, tensors)) type.shape = tensor.sizes().vec();
  return types;
}

Node AtTheirSizes(const Graph& graph, Node node, const Tensors& operands) {
  const TensorTypes types = TypesOf(graph, node.operands);
  node.attributes =
      AttributesFor(node.op, std::move(node.attributes), types, WithSizesOf(types, operands));
  return node;
}

// Result k of a loop that has made no trip.
at::Tensor NoRows(const Call& call, size_t k) {
  const Graph& body = call.attributes.GraphOf(Attr::kBody);
  Tensors inputs = call.in;
  inputs.insert(inputs.begin(), call.in.back());
  TensorType type =
      Resized(body, WithSizesOf(TypesOf(body, body.inputs()), inputs)).TypeOf(body.outputs()[k]);
  type.shape.insert(type.shape.begin(), 0);
  return ToTorch(Tensor(type));
}

class EagerRun : public Executable {
 public:
  EagerRun(const Graph& graph, const PrepareOptions& options)
      : graph_(graph),
        uses_onednn_(!std::ranges::contains(options.disabled_passes, kOneDnnPass)),
        even_if_non_finite_(!std::ranges::contains(options.disabled_passes, kNonFinitePass)) {}

  std::vector<Tensor> Run(std::span<const Tensor> inputs) override {
    const c10::InferenceMode no_autograd;
    try {
      const Tensors results =
          Evaluate(graph_, {std::from_range, inputs | std::views::transform(ToTorch)});
      std::vector<Tensor> outputs;
      for (const auto& [result, id] : std::views::zip(results, graph_.outputs()))
        outputs.push_back(FromTorch(result, graph_.TypeOf(id)));
      return outputs;
    } catch (const c10::Error& error) {
      if (error.msg().contains("can't allocate memory")) throw std::bad_alloc();
      throw std::runtime_error(error.what_without_backtrace());
    }
  }

 private:
  // NOLINTBEGIN(misc-no-recursion): kMaxNesting bounds it.
  Tensors Evaluate(const Graph& graph, const Tensors& inputs) const {
    Tensors values;
    const auto tensors_of = [&](std::span<const ValueId> ids) {
      return Tensors(std::from_range,
                     ids | std::views::transform([&](ValueId id) { return values[id]; }));
    };
    auto next_input = inputs.begin();
    while (values.size() < graph.values().size()) {
      const Value& value = graph.values()[values.size()];
      if (!value.producer) {
        values.push_back(value.constant ? ToTorch(*value.constant) : *next_input++);
        continue;
      }
      const Node& node = graph.nodes()[*value.producer];
      Tensors operands = tensors_of(node.operands);
      at::globalContext().setUserEnabledMkldnn(
          uses_onednn_ && (even_if_non_finite_ || std::ranges::none_of(operands, IsNonFiniteBF16)));
      values.append_range(
          IsDynamic(node.op)
              ? RunDynamic({node.op, std::move(operands), node.attributes, graph.DTypeOf(node)})
              : RunNode(graph, AtTheirSizes(graph, node, operands), operands));
    }
    return tensors_of(graph.outputs());
  }

  Tensors RunDynamic(Call call) const {
    if (!kControlFlowOps.contains(call.op)) return RunSelection(call);
    if (call.op != Op::kIf) return RunTrips(call);
    return Evaluate(
        call.attributes.GraphOf(call.in.back().item<bool>() ? Attr::kThen : Attr::kElse), call.in);
  }

  Tensors RunTrips(const Call& call) const {
    const Attributes& attributes = call.attributes;
    const Graph& body = attributes.GraphOf(Attr::kBody);
    const bool scans = call.op == Op::kScan;
    const int64_t scanned = scans ? attributes.Int(Attr::kScanned) : 0;
    const int64_t carried = attributes.Int(Attr::kCarried);
    const int64_t limit = scans ? call.x().size(call.axis()) : call.in.end()[-2].item<int64_t>();
    Tensors state(call.in.begin() + scanned, call.in.end());
    std::vector<Tensors> rows(CountStacked(attributes));
    bool goes_on = scans || call.in.back().item<bool>();
    for (int64_t trip = 0; goes_on && trip < limit; ++trip) {
      Tensors inputs;
      if (!scans) inputs.push_back(call.in.end()[-2].new_full({}, trip));
      for (const at::Tensor& sequence : call.in | std::views::take(scanned)) {
        inputs.push_back(
            sequence.select(call.axis(), attributes.Flag(Attr::kReverse) ? -1 - trip : trip));
      }
      inputs.append_range(state);
      const Tensors outputs = Evaluate(body, inputs);
      std::copy_n(outputs.begin(), carried, state.begin());
      for (auto [list, row] : std::views::zip(rows, outputs | std::views::drop(carried)))
        list.push_back(row);
      goes_on = scans || outputs.back().item<bool>();
    }
    state.resize(carried);
    for (const Tensors& list : rows) {
      state.push_back(list.empty() ? NoRows(call, state.size()) : at::stack(list));
    }
    return state;
  }
  // NOLINTEND(misc-no-recursion)

  const Graph& graph_;
  bool uses_onednn_;
  bool even_if_non_finite_;
};

class PyTorchTarget : public Target {
 public:
  // Campaigns are parallel across cases.
  PyTorchTarget() { at::set_num_threads(1); }

  TargetInfo Describe() const override {
    constexpr auto kComposedOperators =
        "What PyTorch has no one operator for is composed of several, in f32 for f16 and "
        "bf16: saturating casts, top_k, l2_norm, local_response_norm, and some kinds of "
        "padding, pooling and resizing. So are the composites, but for einsum, dft, and "
        "attention without a soft cap, sinks or scores.";
    return {
        .version = TORCH_VERSION,
        .contract = PyTorchContract(),
        .passes = {{.name = kOneDnnPass}, {.name = kNonFinitePass, .concerns_operators = false}},
        .notes = {"Dtypes of 2 and 4 bits are held in 8.",
                  "u16, u32 and u64 are computed in i64, except in casts.",
                  "Quantised operators are computed in f32, between a dequantize and a quantize.",
                  "Dynamic-range products are computed in f32, on data rounded to 8 bits.",
                  kComposedOperators,
                  "instance_norm runs as group_norm, and f16 and bf16 resize_linear in f32."},
        .eager = true,
        .takes_dynamic_range = true,
        .takes_composites = true,
        .takes_low_bit = true,
        .takes_models = true};
  }

  std::unique_ptr<Executable> Prepare(const Graph& graph, const PrepareOptions& options) override {
    return std::make_unique<EagerRun>(graph, options);
  }
};

}  // namespace
}  // namespace lockstep::pytorch

lockstep::Target* LockstepCreatePyTorchTarget() { return new lockstep::pytorch::PyTorchTarget(); }

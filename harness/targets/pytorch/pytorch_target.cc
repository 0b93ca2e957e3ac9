#include <ATen/Context.h>
#include <ATen/Parallel.h>
#include <ATen/ops/empty.h>
#include <c10/core/InferenceMode.h>
#include <torch/version.h>

#include <algorithm>
#include <new>

#include "harness/targets/pytorch/contract.h"
#include "harness/targets/pytorch/operators.h"
#include "harness/targets/pytorch_module.h"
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

class EagerRun : public Executable {
 public:
  EagerRun(const Graph& graph, const PrepareOptions& options)
      : graph_(graph),
        uses_onednn_(!std::ranges::contains(options.disabled_passes, kOneDnnPass)),
        even_if_non_finite_(!std::ranges::contains(options.disabled_passes, kNonFinitePass)) {}

  std::vector<Tensor> Run(std::span<const Tensor> inputs) override {
    const c10::InferenceMode no_autograd;
    try {
      const Tensors values = Evaluate(inputs);
      std::vector<Tensor> outputs;
      for (ValueId id : graph_.outputs())
        outputs.push_back(FromTorch(values[id], graph_.TypeOf(id)));
      return outputs;
    } catch (const c10::Error& error) {
      if (error.msg().contains("can't allocate memory")) throw std::bad_alloc();
      throw std::runtime_error(error.what_without_backtrace());
    }
  }

 private:
  Tensors Evaluate(std::span<const Tensor> inputs) const {
    Tensors values;
    auto next_input = inputs.begin();
    while (values.size() < graph_.values().size()) {
      const Value& value = graph_.values()[values.size()];
      if (!value.producer) {
        values.push_back(ToTorch(value.constant ? *value.constant : *next_input++));
        continue;
      }
      const Node& node = graph_.nodes()[*value.producer];
      Tensors operands;
      for (ValueId id : node.operands) operands.push_back(values[id]);
      at::globalContext().setUserEnabledMkldnn(
          uses_onednn_ && (even_if_non_finite_ || std::ranges::none_of(operands, IsNonFiniteBF16)));
      values.append_range(RunNode(graph_, node, std::move(operands)));
    }
    return values;
  }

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
        .takes_low_bit = true};
  }

  std::unique_ptr<Executable> Prepare(const Graph& graph, const PrepareOptions& options) override {
    return std::make_unique<EagerRun>(graph, options);
  }
};

}  // namespace
}  // namespace lockstep::pytorch

lockstep::Target* LockstepCreatePyTorchTarget() { return new lockstep::pytorch::PyTorchTarget(); }

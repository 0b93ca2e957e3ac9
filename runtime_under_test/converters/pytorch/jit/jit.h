// Within the module that links LibTorch. Its sources are compiled as one, for the headers are slow.
#pragma once

#include <torch/csrc/jit/api/module.h>

#include "runtime_under_test/converters/pytorch/libtorch.h"

namespace lockstep::runtime::pytorch {

at::ScalarType ScalarTypeOf(DType dtype);
at::Tensor ToTorch(const Tensor& tensor);
TensorType TypeOf(const at::Tensor& tensor);
Tensor FromTorch(const at::Tensor& tensor);
// Tensors are named by their paths from `name`.
Datum DatumOf(const c10::IValue& value, const std::string& name = {});
// The tensors and numbers in a value of any structure.
std::vector<c10::IValue> LeavesOf(const c10::IValue& value);

// The arguments of `forward` but for `self`. `tensor` gives each tensor among them in turn.
std::vector<c10::IValue> ArgumentsOf(const torch::jit::Module& module,
                                     const std::function<at::Tensor(const std::string&)>& tensor);
Program DescribeForward(const torch::jit::Module& module);
aten::Trace TraceForward(const torch::jit::Module& module, std::span<const TensorType> inputs);

}  // namespace lockstep::runtime::pytorch

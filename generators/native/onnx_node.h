// One node of ONNX with its operands, and the file that holds it.
#pragma once

#include <onnx/defs/schema.h>

#include <map>
#include <optional>
#include <string>

#include "generators/native/onnx.h"
#include "specs/types/scalars.h"

namespace lockstep::onnx_native {

inline constexpr int kOldestOpset = 7;

// No axis is this long, so such a bound stands for the end of any axis.
inline constexpr Scalar kHuge = 1 << 30;

struct Operand {
  Tensor tensor;
  bool is_constant;
};

// Its tensors have the names that the schema gives them.
struct OnnxNode {
  onnx::NodeProto proto;
  int opset = kOldestOpset;
  std::map<std::string, Operand> operands;

  // Null if the opset does not have the operator, or has withdrawn it.
  const onnx::OpSchema* schema() const;
  const Tensor& first_operand() const { return operands.at(proto.input(0)).tensor; }
};

// The opset in which an operator has its plainest node.
int PlainOpsetOf(const std::string& op);

// Nothing unless the node is valid; see DrawOnnxNode.
std::optional<Case> CaseOf(const OnnxNode& node, const FileReader& read);
OnnxNode NodeOf(const Case& native);

// Of the same opset, dtypes, texts and flags, with about that share of the node's optional parts
// and no others. It may be invalid.
OnnxNode DrawLike(const OnnxNode& node, double share, Random& random);

// As NativeFile::tags.
std::vector<std::string> TagsOf(const OnnxNode& node);

}  // namespace lockstep::onnx_native

// What a model calls, found before any node is read.
#pragma once

#include <onnx/onnx_pb.h>

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <tuple>

namespace lockstep::runtime::onnx_reader {

// As in Operator::name.
std::string OperatorName(const onnx::NodeProto& node);

// The version of the default domain that a model or a function imports, or else `otherwise`.
int64_t DefaultOpset(const google::protobuf::RepeatedPtrField<onnx::OperatorSetIdProto>& imports,
                     int64_t otherwise);

// A model's own functions. The model must outlive it.
class Functions {
 public:
  explicit Functions(const onnx::ModelProto& model);

  // Null unless the node calls one.
  const onnx::FunctionProto* CalledBy(const onnx::NodeProto& node) const;

 private:
  // By domain, name and overload.
  using Key = std::tuple<std::string_view, std::string_view, std::string_view>;
  std::map<Key, const onnx::FunctionProto*> functions_;
};

// Every operator and type that we lack, in the graph, its branches and the functions that it calls.
std::set<std::string> UnsupportedIn(const onnx::GraphProto& graph, const Functions& functions,
                                    int64_t opset);
// The same for one node, and for the graph without its nodes.
std::set<std::string> UnsupportedIn(const onnx::NodeProto& node, const Functions& functions,
                                    int64_t opset);
std::set<std::string> UnsupportedTypesOf(const onnx::GraphProto& graph);

}  // namespace lockstep::runtime::onnx_reader

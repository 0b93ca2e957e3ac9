// Cases and tensors inside a baseline, as the bytes of their files in hexadecimal.
#pragma once

#include <span>
#include <vector>

#include "reports/model/json.h"
#include "specs/ir/graph.h"

namespace lockstep {

// It also has the graph and the inputs as text, for people.
Json EncodeStoredCase(const Case& test_case);
Case DecodeStoredCase(const JsonInput& input);

Json EncodeArrays(std::span<const Tensor> tensors);
// Each comes back in the dtype that its .npy file has.
std::vector<Tensor> DecodeArrays(const JsonInput& input);

}  // namespace lockstep

// What a target has been seen to run. Baselines store it, so that a later run notices a loss.
#pragma once

#include <map>
#include <set>
#include <string>
#include <utility>

#include "reports/model/json.h"
#include "specs/ir/support.h"

namespace lockstep {

using OpAndDType = std::pair<Op, DType>;

// What sets one node apart from others of its operator and dtype, such as "bias", "rank above 4" or
// "spelling=open_shapes".
using Features = std::set<std::string>;

// For each operator and dtype that the target ran: the features of the nodes that it ran.
using SupportRecord = std::map<OpAndDType, Features>;

// By the target's family and variant, as in "litert:builtin".
using SupportRecords = std::map<std::string, SupportRecord>;

Json ToJson(const SupportRecords& records);
SupportRecords ParseSupportRecords(const JsonInput& input);

}  // namespace lockstep

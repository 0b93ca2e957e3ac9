// What the report's page and diff's page share. Private to this folder.
#pragma once

#include <string>
#include <string_view>

#include "reports/model/json_codec.h"
#include "reports/writers/graph_excerpt.h"

namespace lockstep {

template <>
inline constexpr auto kFields<Box> = std::tuple{Field{"label", &Box::label},
                                                Field{"name", &Box::name},
                                                Field{"results", &Box::results},
                                                Field{"attributes", &Box::attributes},
                                                Field{"source", &Box::source},
                                                Field{"guilty", &Box::guilty},
                                                Field{"output", &Box::output},
                                                Field{"operands", &Box::operands},
                                                Field{"more_operands", &Box::more_operands},
                                                Field{"more_users", &Box::more_users}};

// Fills in a skeleton's style, data and script, each after the part that all pages have.
std::string PageFrom(std::string_view skeleton, std::string_view style, const Json& data,
                     std::string_view script);

}  // namespace lockstep

// A finding as text for people. It stays short even if the reproducer is huge, and it is all
// Printable. Private to this folder.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "reports/model/report.h"

namespace lockstep {

// The option that names the finding's target, quoted for a shell.
std::string TargetOption(const Finding& finding);

std::string GraphListing(const Graph& graph);
std::string OutputExcerpt(const Evidence& evidence);

// The whole finding, in two forms.
std::string PlainText(const Finding& finding);
std::string Markdown(const Report& report, const Finding& finding);

}  // namespace lockstep

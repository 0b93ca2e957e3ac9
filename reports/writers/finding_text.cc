#include "reports/writers/finding_text.h"

#include <algorithm>
#include <array>

#include "reports/model/text.h"
#include "specs/ir/graph_text.h"

namespace lockstep {
namespace {

constexpr size_t kMostLines = 40;
constexpr size_t kLongestLine = 400;
constexpr size_t kMostSamplesInText = 8;
constexpr size_t kMostGuiltyNodes = 8;
constexpr size_t kLongestOutput = 4000;

struct Section {
  std::string_view heading;
  std::string text;
};

std::string Excerpt(std::vector<std::string> lines) {
  for (std::string& line : lines) line = Head(line, kLongestLine);
  return Join(lines, "\n", kMostLines) + (lines.size() > kMostLines ? " lines" : "");
}

std::string Facts(const Finding& finding) {
  std::vector<std::string> guilty;
  guilty.reserve(finding.evidence.guilty_nodes.size());
  for (NodeId id : finding.evidence.guilty_nodes) {
    guilty.push_back(NodeLabel(finding.reproducer.graph.nodes()[id], id));
  }
  std::vector<std::string> lines = {finding.message, "target: " + finding.target,
                                    StrFormat("severity: {}", ToString(finding.severity))};
  for (const Place& place : finding.places) lines.push_back("seen in " + OneLine(ToString(place)));
  if (const auto& file = finding.reproducer.graph.native_file()) guilty = {file->text};
  if (!guilty.empty()) lines.push_back("at fault: " + Join(guilty, ", ", kMostGuiltyNodes));
  if (!finding.written_as.empty()) lines.push_back("written as: " + Join(finding.written_as, ", "));
  if (!finding.passes.empty()) lines.push_back("needs the passes: " + Join(finding.passes, ", "));
  if (!finding.avoided_by.empty()) {
    lines.push_back("the model passes without: " + Join(finding.avoided_by, ", or "));
  }
  if (finding.flaky) lines.emplace_back("flaky: the reproducer passed on some reruns");
  return Excerpt(lines);
}

std::string SampleTable(const Evidence& evidence) {
  if (evidence.samples.empty()) return "";
  using Row = std::array<std::string, 5>;
  std::vector<Row> rows = {{"position", "allowed", "PyTorch", "target"}};
  for (size_t i = 0; i < std::min(evidence.samples.size(), kMostSamplesInText); ++i) {
    const auto& [position, allowed, pytorch, actual, wrong] = evidence.samples[i];
    rows.push_back(
        {position, allowed, pytorch.empty() ? "-" : pytorch, actual, wrong ? "wrong" : "ok"});
  }
  std::vector<std::string> lines(rows.size());
  for (size_t column = 0; column < Row().size(); ++column) {
    size_t width = 0;
    for (const std::string& line : lines) width = std::max(width, line.size() + 2);
    for (size_t i = 0; i < rows.size(); ++i) {
      if (column > 0 && !rows[i][column].empty()) lines[i].resize(width, ' ');
      lines[i] += rows[i][column];
    }
  }
  return Excerpt(lines);
}

std::vector<Section> Sections(const Finding& finding) {
  std::vector<Section> sections = {
      {"What happens", Facts(finding)},
      {"Graph", GraphListing(finding.reproducer.graph)},
      {"Inputs", Excerpt(InputLines(finding.reproducer))},
      {"Results", SampleTable(finding.evidence)},
      {"What the target printed", OutputExcerpt(finding.evidence)},
      {"To reproduce, in the report's folder",
       "lockstep check " + DirectoryOf(finding) + " " + TargetOption(finding)},
  };
  std::erase_if(sections, [](const Section& section) { return section.text.empty(); });
  for (Section& section : sections) section.text = Printable(section.text);
  return sections;
}

std::string Versions(const Report& report, const Finding& finding) {
  const Environment& environment = report.environment;
  std::vector<std::string> lines;
  for (const TargetRecord& target : report.config.targets) {
    if (target.name == finding.target) lines.push_back(finding.family + ": " + target.version);
  }
  lines.append_range(std::array{"Lockstep: " + environment.lockstep_version,
                                "system: " + environment.system, "processor: " + environment.cpu});
  return Excerpt(lines);
}

// A fence that is longer than any run of backticks inside it cannot be closed from there.
std::string Fenced(const std::string& text) {
  std::string fence = "```";
  while (text.contains(fence)) fence += '`';
  return fence + "text\n" + text + "\n" + fence + "\n";
}

std::string MarkdownLine(std::string_view text) {
  std::string line;
  for (char c : Printable(text)) {
    if (std::string_view("\\`*[]<>&~#@").contains(c)) line += '\\';
    line += c == '\n' ? ' ' : c;
  }
  return line;
}

}  // namespace

std::string TargetOption(const Finding& finding) {
  const std::string& target = finding.target_path.empty() ? finding.target : finding.target_path;
  // As a word of its own, a name that starts with a dash would be taken for an option.
  return (target.starts_with('-') ? "--target=" : "--target ") + ShellQuote(target);
}

std::string GraphListing(const Graph& graph) { return Excerpt(Lines(ToString(graph))); }

std::string OutputExcerpt(const Evidence& evidence) {
  std::string_view output = evidence.output;
  while (output.ends_with('\n')) output.remove_suffix(1);
  return Printable(Ends(output, kLongestOutput));
}

std::string PlainText(const Finding& finding) {
  std::vector<std::string> parts;
  for (const auto& [heading, text] : Sections(finding)) {
    parts.push_back(StrFormat("{}:\n{}\n", heading, text));
  }
  return Join(parts, "\n");
}

std::string Markdown(const Report& report, const Finding& finding) {
  std::string page = StrFormat("# {}\n\nLockstep finding `{}`.\n",
                               MarkdownLine(finding.family + ": " + Title(finding)), finding.id);
  std::vector<Section> sections = Sections(finding);
  sections.insert(sections.begin() + 1, {"Versions", Printable(Versions(report, finding))});
  for (const auto& [heading, text] : sections) {
    page += StrFormat("\n## {}\n\n{}", heading, Fenced(text));
  }
  return page;
}

}  // namespace lockstep

#include "harness/targets/repro_files.h"

#include "harness/targets/installation.h"
#include "harness/targets/python_environment.h"
#include "reports/model/json.h"
#include "reports/model/text.h"
#include "specs/io/files.h"

namespace lockstep {

std::optional<ReproFiles> ReproThroughPackage(std::string_view runtime, std::string_view variant) {
  const std::filesystem::path loader = ShippedFolder() / StrFormat("loaders/{}_loader.py", runtime);
  if (!std::filesystem::exists(loader)) return std::nullopt;
  return ReproFiles{ReadTextFile(loader), QuotedText(variant)};
}

std::optional<ReproFiles> ReproThroughAdapter(const Command& command) {
  std::optional<ReproFiles> files = ReproThroughPackage("adapter", "");
  if (!files) return files;
  const auto copy = [&](const std::string& name) {
    files->modules[name] = ReadTextFile(ShippedFolder() / name);
  };
  copy("lockstep_adapter.py");
  const bool is_shipped = command.folder == ShippedFolder();
  std::vector<std::string> words;
  for (const std::string& word : command.words) {
    if (is_shipped && (word.ends_with(".py") || word.ends_with(".sh"))) copy(word);
    const bool is_python =
        word.ends_with("/python") || (HostPython() != nullptr && word == HostPython()->python);
    words.push_back(is_shipped && is_python ? "sys.executable" : QuotedText(word));
  }
  files->argument = StrFormat(R"({{"command": [{}], "folder": {}}})", Join(words, ", "),
                              QuotedText(is_shipped ? "." : command.folder.native()));
  return files;
}

}  // namespace lockstep

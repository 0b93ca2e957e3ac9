#include <sys/wait.h>

#include <utility>

#include "harness/process/scratch_folder.h"
#include "harness/targets/foreign_targets.h"
#include "specs/io/files.h"

namespace lockstep {
namespace {

namespace fs = std::filesystem;

void Substitute(std::string& word, std::string_view placeholder, const std::string& text) {
  for (size_t at = word.find(placeholder); at != std::string::npos;
       at = word.find(placeholder, at + text.size())) {
    word.replace(at, placeholder.size(), text);
  }
}

class ConverterTarget : public FileTarget {
 public:
  ConverterTarget(Command command, const Format& from, std::unique_ptr<FileTarget> runtime)
      : FileTarget(from), command_(std::move(command)), runtime_(std::move(runtime)) {}

  TargetInfo Describe() const override {
    TargetInfo info = runtime_->Describe();
    info.support = FileTarget::Describe().support;
    info.format = format().name;
    info.probed = true;
    info.needs_only_file = true;
    return info;
  }

  std::unique_ptr<Executable> LoadFile(ByteView file, const PrepareOptions& options) override {
    const fs::path folder = ScratchFolder() / "converter";
    fs::remove_all(folder);
    CreateFolder(folder);
    const fs::path input = folder / ("input" + format().extensions.front());
    const fs::path output = folder / ("output" + runtime_->format().extensions.front());
    WriteFile(input, file);
    Command command = command_;
    for (std::string& word : command.words) {
      Substitute(word, "{input}", input);
      Substitute(word, "{output}", output);
      Substitute(word, "{output_stem}", folder / "output");
    }
    const int wait_status = WaitFor(StartCommand(command));
    if (WIFSIGNALED(wait_status)) throw TargetBroken("its converter " + DescribeExit(wait_status));
    if (wait_status != 0) Fail("its converter {}", DescribeExit(wait_status));
    if (!fs::exists(output)) Fail("its converter wrote no file");
    return LoadWritten(*runtime_, {ReadFile(output)}, options);
  }

 private:
  Command command_;
  std::unique_ptr<FileTarget> runtime_;
};

}  // namespace

std::unique_ptr<FileTarget> CreateConverterTarget(Command command, const Format& from,
                                                  std::unique_ptr<FileTarget> runtime) {
  return std::make_unique<ConverterTarget>(std::move(command), from, std::move(runtime));
}

}  // namespace lockstep

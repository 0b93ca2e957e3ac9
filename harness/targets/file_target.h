#pragma once

#include <memory>

#include "harness/api/target.h"
#include "harness/formats/format.h"

namespace lockstep {

// A runtime that loads model files. It is given each graph as our writer spells it.
class FileTarget : public Target {
 public:
  // The format must outlive it.
  explicit FileTarget(const Format& format) : format_(format) {}

  const Format& format() const { return format_; }
  void set_workarounds(Workarounds workarounds) { workarounds_ = workarounds; }

  // It is probed, within the dtypes that the format has.
  TargetInfo Describe() const override;
  std::unique_ptr<Executable> Prepare(const Graph& graph, const PrepareOptions& options) override;

  // Whether LoadFile takes PrepareOptions::original_folder.
  virtual bool ReadsOtherFiles() const { return false; }
  // The file and the options outlive the executable.
  virtual std::unique_ptr<Executable> LoadFile(ByteView file, const PrepareOptions& options) = 0;

 private:
  const Format& format_;
  Workarounds workarounds_;
};

// Loads the file on the target, and keeps it for as long as the executable lives.
std::unique_ptr<Executable> LoadWritten(FileTarget& target, WrittenModel written,
                                        const PrepareOptions& options);

}  // namespace lockstep

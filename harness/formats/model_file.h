// Model files of any format. Every error names the file and the cause.
#pragma once

#include <filesystem>
#include <string>

#include "harness/formats/format.h"
#include "harness/formats/given_inputs.h"

namespace lockstep {

inline constexpr std::string_view kLfsPointerStart = "version https://git-lfs";
inline constexpr std::string_view kLfsPointer =
    "a Git LFS pointer; fetch the real file with `git lfs pull`";

std::string LowerCaseExtension(const std::filesystem::path& path);

// By the extension, in either case. Null if no format has it.
const Format* FormatOfName(const std::filesystem::path& path);

// As in original.onnx: a user's file, in the folder of a finding whose model.lsir was read from it.
inline constexpr std::string_view kOriginalStem = "original";

// The path itself; for a case folder that original, else its model.lsir, else its only other model.
std::filesystem::path ModelFileOf(const std::filesystem::path& path);

class ModelFile {
 public:
  // Throws if the contents are plainly not what the name says.
  explicit ModelFile(std::filesystem::path path, const std::string& signature = {});

  const Format& format() const { return *format_; }
  // Of the file and of those that it needs.
  uint64_t size() const { return bytes_.size() + external_size_; }
  // The file, with what it keeps in other files inside it. If that is too much for one, it is the
  // file as it is, with the folder of the others.
  std::pair<Bytes, std::filesystem::path> Contents() const;

  // See ReadOptions::only_inputs and run_file.
  runtime::Model Read(GivenInputs& inputs, bool only_inputs = false,
                      decltype(runtime::ReadOptions::run_file) run_file = {},
                      std::span<const std::vector<Tensor>> earlier_steps = {}) const;
  // For inputs that another model has. See ReadOptions::ask.
  runtime::Model Read(decltype(runtime::ReadOptions::ask) ask) const;
  // Throws only if the model has operators or types that are unsupported whatever its inputs are.
  void RefuseIfUnsupported() const;

 private:
  std::filesystem::path folder() const { return std::filesystem::absolute(path_).parent_path(); }

  runtime::Model ReadWith(const runtime::ReadOptions& options, const std::string& advice) const;

  std::filesystem::path path_;
  Bytes bytes_;
  const Format* format_;
  uint64_t external_size_ = 0;
};

// What `work` returns in a fork, within the limits for a file of this format that is a program.
Bytes WithProgramLimits(const Format& format, ByteView file, const std::function<Bytes()>& work);

// Throws unless the extension is that of a format with a writer.
const Format& FormatToWrite(const std::filesystem::path& path);

}  // namespace lockstep

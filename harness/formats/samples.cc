#include "harness/formats/samples.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "harness/formats/model_file.h"

namespace lockstep {
namespace {

namespace fs = std::filesystem;

bool IsArchive(const fs::path& file) {
  return LowerCaseExtension(file) == ".npz" && fs::exists(file);
}

std::set<std::string> NamesIn(const fs::path& archive) {
  return {std::from_range, ReadArrays(archive) | std::views::transform(&StoredArray::name)};
}

// Archives with other names in them hold different inputs of one sample. A later sample may
// leave out the inputs that are fed.
bool AreSamples(std::span<const fs::path> files) {
  return files.size() > 1 && std::ranges::all_of(files, IsArchive) &&
         std::ranges::includes(NamesIn(files[0]), NamesIn(files[1]));
}

std::vector<fs::path> TensorFilesIn(const fs::path& folder) {
  constexpr auto kExtensions =
      std::to_array<std::string_view>({".npz", ".npy", ".pb", ".bin", ".raw"});
  std::vector<fs::path> files;
  for (const fs::path& file : fs::directory_iterator(folder)) {
    const bool is_hidden = file.filename().native().starts_with('.');
    if (!is_hidden && std::ranges::contains(kExtensions, LowerCaseExtension(file)))
      files.push_back(file);
  }
  if (files.empty())
    Fail("{:?} holds no samples: their names end in {:n:s}", folder.native(), kExtensions);
  // So that step 10 follows step 9.
  std::ranges::sort(files, {},
                    [](const fs::path& file) { return std::pair(file.native().size(), file); });
  return files;
}

}  // namespace

std::vector<InputChoice> SamplesOf(const InputChoice& choice) {
  std::vector<fs::path> files;
  std::error_code error;
  if (choice.files.size() == 1 && fs::is_directory(choice.files[0], error)) {
    files = TensorFilesIn(choice.files[0]);
  } else if (AreSamples(choice.files)) {
    files = choice.files;
  }
  std::vector<InputChoice> samples;
  samples.reserve(files.size());
  for (const fs::path& file : files) samples.push_back({{file}, choice.shapes});
  return samples;
}

}  // namespace lockstep

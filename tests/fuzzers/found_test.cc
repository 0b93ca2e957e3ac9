// The inputs on which libFuzzer has found a fault.
#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>
#include <map>

#include "specs/io/files.h"
#include "specs/types/error.h"
#include "tests/fuzzers/parsers.h"

namespace lockstep::fuzzers {
namespace {

const std::filesystem::path kFound = LOCKSTEP_FOUND;

std::string OutcomeOf(const std::filesystem::path& file) {
  try {
    FindParser(file.parent_path().filename().string()).feed(ReadFile(file));
    return "(accepted)";
  } catch (const Error& error) {
    return error.what();
  }
}

TEST(FoundInputs, EachHasTheOutcomeThatIsListed) {
  std::map<std::filesystem::path, std::string> listed;
  std::ifstream table(kFound / "outcomes.tsv");
  for (std::string name; std::getline(table, name, '\t');)
    std::getline(table, listed[kFound / name]);
  ASSERT_FALSE(listed.empty());
  for (const auto& [file, words] : listed) EXPECT_THAT(OutcomeOf(file), testing::HasSubstr(words));
  for (const auto& entry : std::filesystem::recursive_directory_iterator(kFound)) {
    if (!entry.is_regular_file() || entry.path().parent_path() == kFound) continue;
    EXPECT_TRUE(listed.contains(entry.path())) << entry.path();
  }
}

}  // namespace
}  // namespace lockstep::fuzzers

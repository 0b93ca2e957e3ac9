#include "harness/targets/installation.h"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>

namespace lockstep {

const std::filesystem::path& InstallPrefix() {
  static const std::filesystem::path kPrefix = [] {
    Dl_info info = {};
    link_map* holder = nullptr;
    dladdr1(reinterpret_cast<void*>(&InstallPrefix), &info, reinterpret_cast<void**>(&holder),
            RTLD_DL_LINKMAP);
    // The program itself has no name there.
    const std::filesystem::path file = *holder->l_name == '\0'
                                           ? std::filesystem::read_symlink("/proc/self/exe")
                                           : std::filesystem::canonical(holder->l_name);
    return file.parent_path().parent_path();
  }();
  return kPrefix;
}

std::filesystem::path EnvironmentsFolder(const std::string& release) {
  const char* named = std::getenv("LOCKSTEP_ENVIRONMENTS");
  const std::filesystem::path all = named != nullptr ? named : InstallPrefix() / "libexec/lockstep";
  return release.empty() ? all : all / ("@" + release);
}

std::vector<std::filesystem::path> ShippedFiles(std::string_view ending) {
  std::vector<std::filesystem::path> files;
  std::error_code absent;
  for (const std::filesystem::path& file :
       std::filesystem::directory_iterator(ShippedFolder(), absent)) {
    if (file.native().ends_with(ending)) files.push_back(file);
  }
  std::ranges::sort(files);
  return files;
}

}  // namespace lockstep

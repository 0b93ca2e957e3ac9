#pragma once

#include <filesystem>
#include <span>
#include <string>

#include "harness/process/descriptor.h"
#include "specs/ir/graph.h"

namespace lockstep {

// A user's file, and the graph that our reader made of it. The file and the graph's constants are
// in one block of memory that each worker maps, so no run and no part of the graph copies them.
class UserModel {
 public:
  UserModel(std::string format, Bytes file, const Graph& graph, std::string folder = {});

  const std::string& format() const { return format_; }
  std::span<const std::byte> file() const { return memory_.view.first(file_size_); }
  // Empty unless the file needs others, which are in this folder.
  const std::string& folder() const { return folder_; }
  const Graph& graph() const { return graph_; }

  const SharedBytes& memory() const { return memory_; }
  // Under which another process maps that memory.
  std::filesystem::path path() const;

 private:
  std::string format_;
  std::string folder_;
  size_t file_size_;
  Descriptor descriptor_;
  SharedBytes memory_;
  Graph graph_;
};

}  // namespace lockstep

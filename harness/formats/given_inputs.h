// What a user gives for a model's inputs, by name or in order, and which input each is for.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harness/formats/tensor_file.h"

namespace lockstep {

struct InputShape {
  // Empty if it is for the next input that nothing names.
  std::string name;
  Shape shape;
  std::optional<DType> dtype;
};

// "1,3,224,224", "1x3x224x224" or "i64[1,128]", perhaps after "NAME=".
InputShape ParseInputShape(std::string_view text);

struct InputChoice {
  // Each perhaps after "NAME=". None, or enough for every input.
  std::vector<std::filesystem::path> files;
  std::vector<InputShape> shapes;
  // By name, in the place of what the files have.
  std::vector<StoredArray> fed;
  // The entry point that they are for. Empty for the file's first.
  std::string signature;
};

class GivenInputs {
 public:
  // Reads the files.
  explicit GivenInputs(const InputChoice& choice);

  bool empty() const { return arrays_.empty() && shapes_.empty(); }
  bool has_arrays() const { return !arrays_.empty(); }

  // For ReadOptions::ask. Inputs are first asked for in order.
  std::optional<runtime::GivenInput> Ask(size_t k, const std::string& name,
                                         const runtime::DeclaredType& declared);
  // What to add to the message of a model that could not be read with these.
  const std::string& advice() const { return advice_; }

  // Throws unless everything that was given fits an input of the model. Gives the arrays, if there
  // are any, and notes those of an archive that are left over.
  std::vector<Tensor> Settle(runtime::Model& model);

 private:
  // Positions in the lists.
  struct Match {
    std::optional<size_t> array;
    std::optional<size_t> shape;
  };
  const Match& MatchOf(size_t k, const std::string& name);
  std::optional<size_t> TakeArray(size_t k, const std::string& name);

  // One that an archive holds may be for no input.
  struct Array : StoredArray {
    bool is_archived = false;
    bool is_taken = false;
  };
  struct Size : InputShape {
    bool is_taken = false;
  };
  std::vector<Array> arrays_;
  std::vector<Size> shapes_;
  std::map<size_t, Match> matches_;
  std::string advice_;
};

}  // namespace lockstep

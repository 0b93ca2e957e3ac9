// Finds the value of the converted model that holds given numbers.
#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "harness/diff/network.h"
#include "harness/diff/numbers/numbers.h"

namespace lockstep::diff {

// Tensors that agree this well differ only by the roundings of f32.
inline constexpr double kSameDb = 120;

// A value, and how many operators other than views lie between it and where a search began.
struct Reached {
  ValueId id;
  int distance;
};
// By their number of scalars, the nearest first.
using Candidates = std::map<int64_t, std::vector<Reached>>;

struct Match {
  ValueId id = 0;
  Layout layout;
  // -kMostDb if there is none.
  double db = -Distance::kMostDb;

  // The layout's place among those that are possible, the likeliest first.
  int rank = 0;

  // A wrong layout may go unnoticed for long, as through convolutions of 1x1. So one that is not
  // the likeliest must halve the error.
  double merit() const { return rank == 0 ? db : db - 6; }
  bool found() const { return db > -Distance::kMostDb; }
};

// Whether it is attention's scores plus a mask. The mask's huge numbers would hide any error.
bool IsMasked(const Network& network, ValueId id, const Tensor& tensor);

class Matcher {
 public:
  Matcher(const Network& converted, Evaluation& values);

  // The views of this value's source, and the nearest values that are computed from them. A scale
  // or an offset may have been folded into a later product, so it also looks behind those. If the
  // model computes the value twice, it looks after both.
  const Candidates& After(ValueId id);

  // The best match on a sample of the elements, among those that are no view of `excluded`.
  Match Estimate(const Tensor& real, const Candidates& candidates,
                 std::optional<ValueId> excluded = {});
  // The best on all elements. Of equal ones it takes that with this name, or else the nearest that
  // is in the file.
  Match Best(const Tensor& real, const std::string& name, const Candidates& candidates);
  // Among the layouts of one value.
  double BestDb(const Tensor& real, ValueId id);
  double Db(const Tensor& real, ValueId id, const Layout& layout);

  // Every value and layout that suits the tensor's size and kind, each with its distance.
  std::vector<std::pair<Match, int>> All(const Tensor& real, const Candidates& candidates);
  const Numbers& Sample(ValueId id, const Layout& layout);

 private:
  const Network& converted_;
  Evaluation& values_;
  // By ValueId: the first value that is computed in the same way.
  std::vector<ValueId> firsts_;
  std::map<ValueId, Candidates> after_;
  std::map<std::pair<ValueId, Layout>, Numbers> samples_;
  std::map<std::pair<Shape, Shape>, std::vector<Layout>> layouts_;
  std::map<ValueId, bool> masked_;
};

}  // namespace lockstep::diff

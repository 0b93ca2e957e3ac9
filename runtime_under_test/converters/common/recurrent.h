// The recurrent layers that TFLite and NNAPI share, unrolled.
#pragma once

#include <array>
#include <functional>
#include <optional>

#include "runtime_under_test/converters/common/term.h"

namespace lockstep::runtime {

// The inputs of one layer, by their positions. All terms are f32.
class LayerInputs {
 public:
  virtual ~LayerInputs() = default;

  virtual bool Has(size_t k) const = 0;
  virtual Term Real(size_t k) const = 0;
  // x times the transposed weights.
  virtual Term Times(Term x, size_t weights) const = 0;
  // The layer's own activation.
  virtual Term Activated(Term x) const = 0;

  // An integer kernel rounds x as the state k holds it, or to 16 bits of which so many are the
  // fraction.
  virtual Term Rounded(Term x, size_t /*k*/) const { return x; }
  virtual Term FixedPoint(Term x, int /*fraction_bits*/) const { return x; }
};

struct StepOrder {
  bool time_major;
  bool backwards = false;
};

// `step` takes each [batch, features] of the data, and gives that of the result. Data of rank 2 is
// one step.
Term Unrolled(Term x, StepOrder order, const std::function<Term(Term)>& step);

// The inputs from `first` on are the weights, the recurrent ones, the bias and the state. Gives the
// result and the last state.
std::array<Term, 2> UnrolledRnn(const LayerInputs& in, size_t first, StepOrder order);

// Where an LSTM's inputs are. The gates are in the order i, f, g, o.
struct LstmPlaces {
  size_t weights;
  size_t states;
  std::optional<size_t> norms;
};

// A limit of 0 is none.
struct LstmLimits {
  double cell;
  double projection;
};

// Whether it has no peepholes, projection or layer norms.
bool IsPlainLstm(const LayerInputs& in, LstmPlaces places);

// Gives the result, the last state and the last cell.
std::array<Term, 3> UnrolledLstm(const LayerInputs& in, LstmPlaces places, LstmLimits limits,
                                 StepOrder order);

}  // namespace lockstep::runtime

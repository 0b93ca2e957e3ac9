// Recurrent layers, step by step.
#include <ranges>

#include "specs/ops/composites/decompositions.h"

namespace lockstep::composites {
namespace {

// The decomposition has a few dozen steps for each.
constexpr int64_t kMostSteps = 1024;

// Below it no sum overflows, in whatever order it is made.
constexpr Allowance kOfOperand = {.limit = 0x1p24};

Expr Within(Expr x, double limit) {
  return limit == 0 ? x : x(Op::kClamp, {x.Number(-limit), x.Number(limit)});
}

// One direction of a layer.
class Pass {
 public:
  Pass(Decomposition& d, int64_t index)
      : d_(d),
        n_(d.sizes()),
        index_(index),
        x_(d["x"].Allowing(kOfOperand)),
        h_(Initial("state", n_['P'])),
        c_(d.op() == Op::kLstm ? Initial("cell", n_['H']) : h_),
        ones_(Filled({n_['B'], 1}, 1)) {
    for (int64_t gate = 0; gate < n_['G']; ++gate) {
      const auto half = [&](std::string_view matrix, char depth, std::string_view bias) {
        const Expr columns = Own(matrix).Sliced(0, gate, 1).Reshaped({n_['H'], n_[depth]});
        const Expr shift = d.Flag(Attr::kBiased) ? Row(bias, gate) : Filled({1, n_['H']}, 0);
        return Joined({columns.Transposed({1, 0}), shift}, 0);
      };
      const Expr of_x = half("weights", 'I', "bias");
      const Expr of_h = half("recurrent", 'P', "recurrent_bias");
      gates_.push_back({of_x, of_h, Joined({of_x, of_h}, 0)});
    }
  }

  // y, and then each state after the last step.
  std::vector<Expr> Run(bool backwards) {
    std::vector<Expr> outputs;
    for (int64_t i = 0; i < n_['T']; ++i) {
      const int64_t t = backwards ? n_['T'] - 1 - i : i;
      const auto [h, c] = Step(x_.Sliced(0, t, 1).Reshaped({n_['B'], n_['I']}));
      outputs.insert(backwards ? outputs.begin() : outputs.end(),
                     IfRunning(t, h, h.Number(0)).Reshaped({1, 1, n_['B'], n_['P']}));
      h_ = IfRunning(t, h, h_);
      if (d_.op() == Op::kLstm) c_ = IfRunning(t, c, c_);
    }
    std::vector<Expr> results = {Joined(outputs, 0), Last(h_)};
    if (d_.op() == Op::kLstm) results.push_back(Last(c_));
    return results;
  }

 private:
  // Each has its bias as a last row, so that one product bounds a sum in any order.
  struct Gate {
    Expr of_x;
    Expr of_h;
    Expr of_both;
  };

  Expr Filled(Shape shape, double value) const {
    return d_.Constant({d_.dtype(), std::move(shape)}, [=](int64_t) { return value; });
  }

  // This direction's part of an operand.
  Expr Own(std::string_view name) const {
    const Shape shape = d_[name].shape();
    return d_[name]
        .Sliced(0, index_, 1)
        .Reshaped({shape.begin() + 1, shape.end()})
        .Allowing(kOfOperand);
  }

  Expr Row(std::string_view name, int64_t row) const { return Own(name).Sliced(0, row, 1); }

  Expr Initial(std::string_view name, int64_t size) const {
    return d_.Flag(Attr::kCached) ? Own(name) : Filled({n_['B'], size}, 0);
  }

  Expr Sum(int64_t gate, Expr x, Expr h) const {
    return Joined({x, ones_, h, ones_}, 1)(Op::kMatMul, {gates_[gate].of_both});
  }

  Expr Activated(Op op, Expr sum) const {
    return Within(sum, d_.attributes().Real(Attr::kClip))(op);
  }

  std::pair<Expr, Expr> Step(Expr x) const {
    if (d_.op() == Op::kLstm) return LstmStep(x);
    if (d_.op() == Op::kGru) return {GruStep(x), c_};
    const Expr h = Activated(d_.Flag(Attr::kRelu) ? Op::kRelu : Op::kTanh, Sum(0, x, h_));
    return {h.Allowing(kOfOperand), c_};
  }

  Expr GruStep(Expr x) const {
    const Expr z = Activated(Op::kSigmoid, Sum(0, x, h_));
    const Expr r = Activated(Op::kSigmoid, Sum(1, x, h_));
    const auto part = [&](Expr data, Expr matrix) {
      return Joined({data, ones_}, 1)(Op::kMatMul, {matrix});
    };
    // A kernel may add the input's terms onto the recurrent part one by one.
    const Allowance of_later_terms = {.sum_roundings = static_cast<double>(n_['I'] + 1)};
    const Expr sum =
        d_.Flag(Attr::kResetsAfter)
            ? part(x, gates_[2].of_x) + (r * part(h_, gates_[2].of_h)).Allowing(of_later_terms)
            : Sum(2, x, r * h_);
    // n + z * (h - n) is the same, and rounds the difference.
    const Allowance of_difference = {.roundings = 2};
    return (z.Number(1) - z) * Activated(Op::kTanh, sum).Allowing(of_difference) +
           z * h_.Allowing(of_difference);
  }

  std::pair<Expr, Expr> LstmStep(Expr x) const {
    enum : uint8_t { kInput, kOutput, kForget, kCandidate };
    const auto gate = [&](int64_t k, Expr c) {
      Expr sum = Sum(k, x, h_);
      if (d_.Flag(Attr::kPeepholes)) {
        // It is one more term of the sum.
        const auto terms = static_cast<double>(n_['I'] + n_['P'] + 2);
        sum = sum.Allowing({.sum_roundings = 1}) +
              (Row("peepholes", k) * c).Allowing({.sum_roundings = terms});
      }
      return Activated(Op::kSigmoid, sum);
    };
    const auto coupling = d_.attributes().Chosen<Coupling>(Attr::kCoupling);
    const Expr one = x.Number(1);
    const Expr i = coupling == Coupling::kInput ? one - gate(kForget, c_) : gate(kInput, c_);
    const Expr f = coupling == Coupling::kForget ? one - i : gate(kForget, c_);
    const Expr c = Within(f * c_ + i * Activated(Op::kTanh, Sum(kCandidate, x, h_)),
                          d_.attributes().Real(Attr::kCellClip));
    const Expr h = gate(kOutput, c) * c(Op::kTanh);
    if (!d_.Flag(Attr::kProjected)) return {h, c};
    return {h(Op::kMatMul, {Own("projection").Transposed({1, 0})}), c};
  }

  // For each row of the batch, `running` if it has a step t.
  Expr IfRunning(int64_t t, Expr running, Expr ended) const {
    if (!d_.Flag(Attr::kLengths)) return running;
    const Expr lengths = d_["lengths"].Reshaped({n_['B'], 1});
    return lengths(Op::kGreater, {lengths.Number(static_cast<double>(t))})(Op::kWhere,
                                                                           {running, ended});
  }

  // ONNX does not say whether a row with no steps gives zeros or its first state.
  Expr Last(Expr state) const {
    const Expr anything = state.Number(0).Allowing({.limit = -1});
    return IfRunning(0, state, anything).Reshaped({1, n_['B'], state.shape()[1]});
  }

  Decomposition& d_;
  const Sizes& n_;
  int64_t index_;
  Expr x_;
  Expr h_;
  Expr c_;
  Expr ones_;
  std::vector<Gate> gates_;
};

}  // namespace

void SetRecurrentSizes(Sizes& sizes, const Attributes& attributes, int64_t gates) {
  sizes.Set('N', attributes.Chosen<Direction>(Attr::kDirection) == Direction::kBoth ? 2 : 1);
  sizes.Set('G', gates);
  sizes.Set('Z', 3);
  sizes.Set('U', sizes['T'] + 1);
  if (!attributes.Find(Attr::kProjected) || !attributes.Flag(Attr::kProjected)) {
    sizes.Set('P', sizes['H']);
  }
}

void Recurrent(Decomposition& d) {
  const Sizes& n = d.sizes();
  Require(n['T'] > 0 && n['T'] <= kMostSteps, rule::kComposite, "it has {} steps, not 1 to {}",
          n['T'], kMostSteps);
  Require(n['B'] > 0 && n['I'] > 0 && n['H'] > 0 && n['P'] > 0, rule::kComposite,
          "an operand is empty");
  for (Attr limit : {Attr::kClip, Attr::kCellClip}) {
    Require(d.attributes().Find(limit) == nullptr || d.attributes().Real(limit) >= 0,
            rule::kComposite, "{} is negative", SpecOf(limit).name);
  }
  const auto direction = d.attributes().Chosen<Direction>(Attr::kDirection);
  std::vector<Expr> results = Pass(d, 0).Run(direction == Direction::kReverse);
  if (direction == Direction::kBoth) {
    for (const auto& [k, other] : std::views::enumerate(Pass(d, 1).Run(true))) {
      results[k] = Joined({results[k], other}, k == 0 ? 1 : 0);
    }
  }
  for (Expr result : results) d.Return(result);
}

}  // namespace lockstep::composites

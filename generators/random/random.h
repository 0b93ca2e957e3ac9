#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <ranges>
#include <utility>

namespace lockstep {

template <class T>
struct Weighted {
  T value;
  double weight;
};

// SplitMix64, with our own distributions: the standard library's differ between implementations.
// For the same reason, never draw twice within one function call's arguments.
class Random {
 public:
  // Distinct pairs give unrelated streams.
  Random(uint64_t seed, uint64_t stream) : state_(Mix(Mix(seed) + stream)) {}

  uint64_t Bits() { return Mix(state_ += 0x9e37'79b9'7f4a'7c15); }
  // From 0 to count - 1. The bias, count / 2^64, is too small to matter.
  int64_t Below(int64_t count) { return static_cast<int64_t>(Bits() % count); }
  int64_t Between(int64_t low, int64_t high) { return low + Below(high - low + 1); }
  // In [0, 1).
  double Fraction() { return static_cast<double>(Bits() >> 11) * 0x1p-53; }
  bool Chance(double probability) { return Fraction() < probability; }

  template <std::ranges::random_access_range Range>
  std::ranges::range_value_t<Range> Pick(const Range& range) {
    return std::ranges::begin(range)[Below(std::ranges::ssize(range))];
  }
  template <class T>
  T Pick(std::initializer_list<T> choices) {
    return Pick<std::initializer_list<T>>(choices);
  }

  // From a range of Weighted.
  auto PickWeighted(const auto& choices) {
    double total = 0;
    for (const auto& choice : choices) total += choice.weight;
    double left = Fraction() * total;
    for (const auto& choice : choices) {
      left -= choice.weight;
      if (left < 0) return choice.value;
    }
    return choices.back().value;
  }

  void Shuffle(auto& items) {
    for (int64_t i = std::ssize(items); i > 1; --i) std::swap(items[i - 1], items[Below(i)]);
  }

 private:
  static uint64_t Mix(uint64_t bits) {
    bits = (bits ^ (bits >> 30)) * 0xbf58'476d'1ce4'e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d0'49bb'1331'11eb;
    return bits ^ (bits >> 31);
  }

  uint64_t state_;
};

}  // namespace lockstep

#include "generators/random/shapes.h"

#include <algorithm>
#include <bit>

#include "generators/random/odds.h"

namespace lockstep {
namespace {

Ints PrimeFactors(int64_t number) {
  Ints factors;
  for (int64_t factor = 2; factor * factor <= number; ++factor) {
    for (; number % factor == 0; number /= factor) factors.push_back(factor);
  }
  if (number > 1) factors.push_back(number);
  return factors;
}

int64_t NextPrime(int64_t number) {
  while (PrimeFactors(number).size() != 1) ++number;
  return number;
}

}  // namespace

int64_t RandomDimension(Random& random, int64_t bits) {
  if (bits == 0) return 1;
  if (bits == 1) return random.Between(2, 3);
  const int64_t power = int64_t{1} << bits;
  const int64_t any = random.Between(power * 3 / 4, power * 3 / 2);
  if (!random.Chance(odds::kEdgeDimension)) return any;
  return random.Pick({power - 1, power, power + 1, NextPrime(any)});
}

int64_t DimensionUpTo(Random& random, int64_t most) {
  const int64_t bits = std::bit_width(static_cast<uint64_t>(std::max<int64_t>(most, 1))) - 1;
  return RandomDimension(random, random.Between(0, bits));
}

int64_t RandomDivisor(Random& random, int64_t number) {
  Ints divisors = {1};
  for (int64_t divisor = 2; divisor <= number; ++divisor) {
    if (number % divisor == 0) divisors.push_back(divisor);
  }
  return random.Chance(0.5) ? divisors.back() : random.Pick(divisors);
}

Shape RandomShape(Random& random, int64_t rank, int64_t bits) {
  if (rank == 0) return {};
  // Cutting the bits at random places gives long axes and axes of 1 as well as even shapes.
  Ints cuts = {0, bits};
  for (int64_t i = 1; i < rank; ++i) cuts.push_back(random.Between(0, bits));
  std::ranges::sort(cuts);
  Shape shape(rank);
  for (int64_t i = 0; i < rank; ++i) shape[i] = RandomDimension(random, cuts[i + 1] - cuts[i]);
  if (random.Chance(odds::kEmpty)) shape[random.Below(rank)] = 0;
  return shape;
}

Shape RandomDegenerateShape(Random& random) {
  Shape shape(random.PickWeighted(odds::kDegenerateRanks));
  for (int64_t& length : shape) length = random.PickWeighted(odds::kDegenerateLengths);
  return shape;
}

Shape RandomImageShape(Random& random, int64_t bits) {
  const int64_t channel_bits = random.Between(3, 5);
  const int64_t height_bits = (bits - channel_bits) / 2;
  return {random.Pick({1, 1, 1, 2}), RandomDimension(random, channel_bits),
          RandomDimension(random, height_bits),
          RandomDimension(random, bits - channel_bits - height_bits)};
}

Shape RandomLongRows(Random& random, int64_t rank, int64_t bits) {
  if (rank == 0) return {};
  Shape shape = RandomShape(random, rank - 1, random.Between(0, 3));
  const int64_t axis = random.Chance(odds::kLongLastAxis) ? rank - 1 : random.Below(rank);
  shape.insert(shape.begin() + axis, RandomDimension(random, bits));
  return shape;
}

Shape RandomDeepImage(Random& random, int64_t bits) {
  return {random.Pick({1, 1, 1, 2}), RandomDimension(random, bits), random.Between(1, 5),
          random.Between(1, 7)};
}

Shape RandomBroadcastableShape(Random& random, const Shape& shape) {
  Shape partner = shape;
  for (int64_t& dim : partner) {
    if (random.Chance(odds::kStretchedAxis)) dim = dim == 1 ? random.Between(2, 4) : 1;
  }
  if (random.Chance(odds::kStretchedAxis)) {
    partner.erase(partner.begin(), partner.begin() + random.Between(0, std::ssize(partner)));
  } else if (partner.size() < kMaxRank && random.Chance(odds::kStretchedAxis)) {
    partner.insert(partner.begin(), random.Between(1, 3));
  }
  return partner;
}

Shape RandomReshape(Random& random, const Shape& shape) {
  const int64_t elements = ElementCount(shape);
  const int64_t rank = std::max<int64_t>(random.PickWeighted(odds::kRanks), elements == 1 ? 0 : 1);
  Shape reshaped(rank, 1);
  for (int64_t factor : elements == 0 ? Ints{0, 2, 3} : PrimeFactors(elements)) {
    reshaped[random.Below(rank)] *= factor;
  }
  return reshaped;
}

int64_t RandomAxis(Random& random, int64_t rank) {
  return random.Chance(odds::kLastAxis) ? rank - 1 : random.Below(rank);
}

}  // namespace lockstep

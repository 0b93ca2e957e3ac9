#pragma once

#include <cstdint>

#include "generators/random/random.h"
#include "specs/types/shape.h"

namespace lockstep {

// Near 2^bits, and often a prime or within one of a vector width.
int64_t RandomDimension(Random& random, int64_t bits);

// From 1 to about `most`.
int64_t DimensionUpTo(Random& random, int64_t most);

// Half of the time, the number itself. For 0, it is 1.
int64_t RandomDivisor(Random& random, int64_t number);

// With about 2^bits elements.
Shape RandomShape(Random& random, int64_t rank, int64_t bits);

// With up to 3 elements along each axis, and often none.
Shape RandomDegenerateShape(Random& random);

// Of rank 4, with 8 to 32 channels or so, and about 2^bits elements in each image.
Shape RandomImageShape(Random& random, int64_t bits);

// With one axis of about 2^bits, mostly the last, and up to 8 or so elements on the others.
Shape RandomLongRows(Random& random, int64_t rank, int64_t bits);

// Of rank 4, with about 2^bits channels and a few pixels.
Shape RandomDeepImage(Random& random, int64_t bits);

// A shape that broadcasts with this one: some axes are 1 or left out, and some that were 1 are not.
Shape RandomBroadcastableShape(Random& random, const Shape& shape);

// Another shape with the same number of elements.
Shape RandomReshape(Random& random, const Shape& shape);

// The rank must be at least 1.
int64_t RandomAxis(Random& random, int64_t rank);

}  // namespace lockstep

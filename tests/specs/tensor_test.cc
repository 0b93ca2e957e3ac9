// Tensors: their types, their scalars and their .npy files.
#include "generators/random/random.h"
#include "specs/io/npy.h"
#include "specs/types/scalars.h"
#include "tests/reports/scratch_folder.h"
#include "tests/specs/precise.h"

namespace lockstep {
namespace {

using enum DType;
using namespace std::string_literals;

Bytes BytesOf(std::string_view text) { return {std::from_range, std::as_bytes(std::span(text))}; }

TEST(TensorType, RefusesWhatCannotBeHeld) {
  struct BadType {
    TensorType type;
    std::string cause;
  };
  const std::vector<BadType> types = {
      {{kF32, {2, -1}}, "[2, -1] has a negative dimension"},
      {{kF32, {0, 65536, 65536}}, "above the limit"},
      {{kF32, {}, Quantization{{1}, {0}}}, "only integers can be quantised, not f32"},
      {{kI8, {2}, Quantization{{1}, {0}, 1}}, "axis 1 is not an axis of shape [2]"},
      {{kI8, {2}, Quantization{{1}, {0}, 0}}, "needs 2 scales and zero points, but has 1 and 1"},
      {{kI8, {}, Quantization{{0}, {0}}}, "scale 0 is not positive"},
      {{kI4, {}, Quantization{{1}, {8}}}, "zero point 8 is outside the range of i4"},
      {{kU64, {}, Quantization{{1}, {-1}}}, "zero point -1 is outside the range of u64"},
  };
  for (const auto& [type, cause] : types)
    EXPECT_THAT([&] { ValidateType(type); }, FailsWith(cause));
}

TEST(Scalars, FourBitElementsArePackedLowHalfFirst) {
  const Tensor tensor({kI4, {3}}, BytesOf("\x78\xff"));
  EXPECT_EQ(ReadScalars<double>(tensor), (std::vector<double>{-8, 7, -1}));
  EXPECT_TRUE(MakeTensor<double>({kI4, {3}}, {-8, 7, -1}) == tensor);
  EXPECT_EQ(tensor.bytes()[1], std::byte{0x0f});
  EXPECT_THAT([] { MakeTensor<double>({kI4, {3}}, {1}); }, FailsWith("holds 3 scalars, not 1"));
}

TEST(Scalars, IntegersKeepTheirLimits) {
  for (DType dtype : kIntegers.Members()) {
    const bool is_signed = kSigned.contains(dtype);
    const Scalar end = std::ldexp(1.0L, BitsOf(dtype) - (is_signed ? 1 : 0));
    const std::vector<Scalar> limits = {is_signed ? -end : 0, end - 1};
    EXPECT_EQ(LowestInteger(dtype), limits[0]) << ToString(dtype);
    EXPECT_EQ(HighestInteger(dtype), limits[1]) << ToString(dtype);
    EXPECT_EQ(ReadScalars(MakeTensor({dtype, {2}}, limits)), limits) << ToString(dtype);
  }
}

TEST(Scalars, EveryHalfPatternHasItsValueAndRoundTrips) {
  for (const auto& [dtype, fraction_bits, bias] : {std::tuple(kF16, 10, 15), {kBF16, 7, 127}}) {
    Tensor patterns({dtype, {65536}});
    for (int bits = 0; bits < 65536; ++bits) patterns.As<uint16_t>()[bits] = bits;
    const std::vector<Scalar> values = ReadScalars(patterns);
    const Tensor again = MakeTensor(patterns.type(), values);
    const std::vector<Scalar> values_again = ReadScalars(again);
    for (int bits = 0; bits < 65536; ++bits) {
      const int exponent = (bits & 0x7fff) >> fraction_bits;
      const int fraction = bits % (1 << fraction_bits);
      double size = std::ldexp(fraction + (exponent > 0 ? 1 << fraction_bits : 0),
                               std::max(exponent, 1) - bias - fraction_bits);
      if (exponent > 2 * bias && fraction != 0) {
        ASSERT_TRUE(std::isnan(values[bits]) && std::isnan(values_again[bits])) << bits;
        continue;
      }
      if (exponent > 2 * bias) size = HUGE_VAL;
      ASSERT_EQ(values[bits], bits < 0x8000 ? size : -size) << bits;
      ASSERT_EQ(again.As<uint16_t>()[bits], bits);
    }
  }
}

// Values of the dtype, ties, and their nearest neighbours, in every binade and past both ends.
template <class Real>
void ExpectRoundingLikeMpfr(DType dtype) {
  const FloatFormat format = FormatOf(dtype);
  const auto half_steps = static_cast<int64_t>(1 / format.unit_roundoff);
  Random random(1, 0);
  for (int exponent = std::ilogb(format.min_subnormal) - 2; exponent < std::ilogb(format.max) + 3;
       ++exponent) {
    for (int64_t step : {int64_t{0}, half_steps / 2, half_steps - 1, random.Below(half_steps)}) {
      const Real at = std::ldexp(static_cast<Real>(1 + Scalar{1} * step / half_steps), exponent);
      for (Real x : {at, -at, std::nextafter(at, Real{0}), std::nextafter(at, 2 * at)}) {
        const Scalar rounded = RoundToFloat(x, dtype);
        ASSERT_TRUE(rounded == Precise(x).RoundedTo(dtype) &&
                    std::signbit(rounded) == std::signbit(x))
            << StrFormat("{:a} to {} gave {:a}", x, dtype, rounded);
      }
    }
  }
}

TEST(Scalars, RoundingAgreesWithMpfr) {
  for (DType dtype : kFloats.Members()) {
    ExpectRoundingLikeMpfr<double>(dtype);
    ExpectRoundingLikeMpfr<Scalar>(dtype);
  }
}

TEST(Scalars, PrintExactly) {
  EXPECT_EQ(ScalarToString(0x1p64L - 1, kU64), "18446744073709551615");
  EXPECT_EQ(ScalarToString(-0.0, kI32), "0");
  EXPECT_EQ(ScalarToString(-0.0, kF32), "-0");
  EXPECT_EQ(ScalarToString(0.1F, kF32), "0.1");
  EXPECT_EQ(ScalarToString(0.1F, kC128), "0.10000000149011612");
}

Bytes Npy(std::string_view descr, std::string_view shape, std::string_view data,
          std::string_view fortran_order = "False", char version = 1) {
  const size_t size_bytes = version == 1 ? 2 : 4;
  std::string header = StrFormat("{{'descr': '{}', 'fortran_order': {}, 'shape': {}, }}", descr,
                                 fortran_order, shape);
  while ((8 + size_bytes + header.size() + 1) % 64 != 0) header += ' ';
  header += '\n';
  std::string size = {static_cast<char>(header.size()), static_cast<char>(header.size() >> 8)};
  size.resize(size_bytes);
  return BytesOf("\x93NUMPY"s + version + '\0' + size + header + std::string(data));
}

TEST(Npy, WritesWhatNumPyWrites) {
  // numpy.save of numpy.array([1, -2], 'int16').
  EXPECT_EQ(EncodeNpy(MakeTensor<double>({kI16, {2}}, {1, -2})),
            BytesOf("\x93NUMPY\1\0v\0{'descr': '<i2', 'fortran_order': False, 'shape': (2,), }"s +
                    std::string(60, ' ') + "\n\1\0\xfe\xff"s));
  EXPECT_EQ(EncodeNpy(MakeTensor<double>({kBool}, {1})), Npy("|b1", "()", "\1"));
  EXPECT_EQ(EncodeNpy(Tensor({kC128, {2, 0}})), Npy("<c16", "(2, 0)", ""));
  EXPECT_EQ(EncodeNpy(MakeTensor<double>({kI4, {1}}, {-8})), Npy("|i1", "(1,)", "\xf8"));
  EXPECT_EQ(EncodeNpy(MakeTensor<double>({kU4, {1}}, {15})), Npy("|u1", "(1,)", "\x0f"));
  EXPECT_EQ(EncodeNpy(MakeTensor<double>({kBF16}, {1})), Npy("<f4", "()", "\0\0\x80\x3f"s));
}

TEST(Npy, KeepsEveryDType) {
  for (DType dtype : kAllDTypes.Members()) {
    TensorType type = {dtype, {3, 1}};
    if (kIntegers.contains(dtype)) type.quantization = {{0.5}, {1}};
    std::vector<Scalar> values = {0, static_cast<Scalar>(-0.0), 1};
    if (kIntegers.contains(dtype)) values[0] = HighestInteger(dtype);
    if (HasFloatScalars(dtype)) values[0] = FormatOf(dtype).min_subnormal;
    values.resize(type.scalar_count(), HUGE_VAL);
    const Tensor tensor = MakeTensor(type, values);
    EXPECT_TRUE(DecodeNpy(EncodeNpy(tensor), type) == tensor) << ToString(dtype);
  }
}

TEST(Npy, ReadsEveryVersionAndOrder) {
  const Tensor expected = MakeTensor<double>({kU16, {2, 3}}, {1, 2, 3, 4, 5, 6});
  for (char version : {1, 2, 3}) {
    EXPECT_TRUE(DecodeNpy(Npy("<u2", "(2, 3)", "\1\0\2\0\3\0\4\0\5\0\6\0"s, "False", version)) ==
                expected);
  }
  EXPECT_TRUE(DecodeNpy(Npy(">u2", "(2L, 3L)", "\0\1\0\4\0\2\0\5\0\3\0\6"s, "True")) == expected);
  EXPECT_EQ(ReadScalars<double>(DecodeNpy(Npy("|u1", "(2, 2, 2)", "\0\4\2\6\1\5\3\7"s, "True"))),
            (std::vector<double>{0, 1, 2, 3, 4, 5, 6, 7}));
  // Each part of a complex number is swapped by itself.
  EXPECT_EQ(ReadScalars<double>(DecodeNpy(Npy(">c8", "()", "\x3f\x80\0\0\x40\0\0\0"s))),
            (std::vector<double>{1, 2}));
}

TEST(Npy, SaysWhatIsWrong) {
  struct BadFile {
    Bytes bytes;
    TensorType needed;
    std::string cause;
  };
  const std::vector<BadFile> files = {
      {BytesOf("PK\3\4 an archive"), {}, "not a .npy file"},
      {Npy("|u1", "()", "a", "False", 4), {}, "version 4"},
      {Npy("<U3", "()", ""), {}, "\"<U3\" is not a bool or a number"},
      {Npy("|u1", "(-1,)", ""), {}, "no plain 'shape'"},
      {Npy("|u1", "(99999999999999999999,)", ""), {}, "claims a dimension"},
      {Npy("|u1", "(" + std::string(9900, ' ') + "2,)", ""), {}, "takes 2 bytes, but 0"},
      {Npy("|u1", "(" + std::string(11000, ' ') + ")", ""), {}, "header claims to be"},
      // Refused by its size, before any of the 32 GB is asked for.
      {Npy("<c16", "(2000000000,)", "a"), {}, "takes 32000000000 bytes, but 1 were given"},
      {Npy("|u1", "(1,)", "a"), {kU8}, "it holds u8[1], but the model needs u8[]"},
      {Npy("|u1", "()", "a"), {kBF16}, "needs bf16[]; convert it with astype('float32')"},
      {Npy("|i1", "()", "\x08"), {kI4}, "it holds 8, which i4 cannot"},
      {Npy("<f4", "()", "\0\x80\x80\x3f"s), {kBF16}, "it holds 1.00390625, which bf16 cannot"},
  };
  for (const auto& [bytes, needed, cause] : files) {
    EXPECT_THAT([&] { DecodeNpy(bytes, needed); }, FailsWith(cause));
  }
  const Bytes whole = Npy("<u2", "()", "ab");
  for (size_t size = 0; size < whole.size(); ++size) {
    EXPECT_THROW(DecodeNpy(std::span(whole).first(size)), Error) << size;
  }
}

}  // namespace
}  // namespace lockstep

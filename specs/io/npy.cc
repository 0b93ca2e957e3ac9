#include "specs/io/npy.h"

#include <algorithm>
#include <charconv>
#include <cstring>
#include <ranges>
#include <regex>

#include "specs/types/scalars.h"

namespace lockstep {
namespace {

// NumPy itself refuses longer ones.
constexpr size_t kMaxHeaderSize = 10'000;

struct NpyType {
  DType dtype;
  std::string_view code;
  std::string_view numpy_name;
};

constexpr auto kNpyTypes = std::to_array<NpyType>({
    {DType::kBool, "b1", "bool"},
    {DType::kI8, "i1", "int8"},
    {DType::kI16, "i2", "int16"},
    {DType::kI32, "i4", "int32"},
    {DType::kI64, "i8", "int64"},
    {DType::kU8, "u1", "uint8"},
    {DType::kU16, "u2", "uint16"},
    {DType::kU32, "u4", "uint32"},
    {DType::kU64, "u8", "uint64"},
    {DType::kF16, "f2", "float16"},
    {DType::kF32, "f4", "float32"},
    {DType::kF64, "f8", "float64"},
    {DType::kC64, "c8", "complex64"},
    {DType::kC128, "c16", "complex128"},
});

const NpyType& CarrierOf(DType dtype) {
  if (dtype == DType::kBF16 || kMinifloats.contains(dtype)) dtype = DType::kF32;
  if (kPacked.contains(dtype)) dtype = kSigned.contains(dtype) ? DType::kI8 : DType::kU8;
  return *std::ranges::find(kNpyTypes, dtype, &NpyType::dtype);
}

struct Header {
  TensorType type;
  bool big_endian;
  bool column_major;
};

std::string Field(const std::string& header, std::string_view key, std::string_view pattern) {
  std::smatch match;
  const std::regex field(StrFormat(R"(['"]{}['"]\s*:\s*{})", key, pattern));
  if (!std::regex_search(header, match, field)) Fail("the .npy header has no plain '{}'", key);
  return match[1];
}

Shape ParseShape(const std::string& text) {
  Shape shape;
  const std::regex digits(R"(\d+)");
  for (std::sregex_iterator it(text.begin(), text.end(), digits), end; it != end; ++it) {
    const std::string dim = it->str();
    if (std::from_chars(dim.data(), dim.data() + dim.size(), shape.emplace_back()).ec !=
        std::errc()) {
      Fail("the .npy header claims a dimension of {}", dim);
    }
  }
  return shape;
}

Header ParseHeader(const std::string& header) {
  const std::string descr = Field(header, "descr", R"(['"]([<>|=]\w+)['"])");
  const auto* row = std::ranges::find(kNpyTypes, descr.substr(1), &NpyType::code);
  if (row == kNpyTypes.end()) Fail("the NumPy dtype {:?} is not a bool or a number", descr);
  return {{row->dtype, ParseShape(Field(header, "shape", R"(\(([\d\s,L]*)\))"))},
          descr[0] == '>',
          Field(header, "fortran_order", "(True|False)") == "True"};
}

void SwapByteOrder(Tensor& tensor) {
  const size_t width = BitsOf(ScalarDType(tensor.dtype())) / 8;
  for (size_t at = 0; at < tensor.bytes().size(); at += width) {
    std::ranges::reverse(tensor.bytes().subspan(at, width));
  }
}

Tensor FromColumnMajor(const Tensor& stored) {
  Tensor tensor(stored.type());
  const size_t width = BitsOf(stored.dtype()) / 8;
  const int64_t count = stored.type().element_count();
  for (int64_t from = 0; from < count; ++from) {
    int64_t to = 0;
    int64_t rest = from;
    for (int64_t dim : stored.shape()) {
      to = to * dim + rest % dim;
      rest /= dim;
    }
    std::memcpy(&tensor.bytes()[to * width], &stored.bytes()[from * width], width);
  }
  return tensor;
}

bool Holds(DType dtype, double value) {
  if (!HasFloatScalars(dtype)) return WrapTo<double>(static_cast<int>(value), dtype) == value;
  if (std::isnan(value)) return kDTypeTable[dtype].specials != Specials::kNone;
  return RoundToFloat(value, dtype) == value;
}

}  // namespace

Bytes EncodeNpy(const Tensor& tensor) {
  const NpyType& carrier = CarrierOf(tensor.dtype());
  std::string header = StrFormat("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({:n}{}), }}",
                                 BitsOf(carrier.dtype) == 8 ? '|' : '<', carrier.code,
                                 tensor.shape(), tensor.shape().size() == 1 ? "," : "");
  // The data starts at a multiple of 64 bytes, after a newline.
  const size_t prefix_size = kNpyMagic.size() + 4;
  header.append(63 - (prefix_size + header.size()) % 64, ' ').push_back('\n');
  const std::string prefix = std::string(kNpyMagic) + '\1' + '\0' +
                             static_cast<char>(header.size() % 256) +
                             static_cast<char>(header.size() / 256);
  Bytes bytes(std::from_range, std::as_bytes(std::span<const char>(prefix + header)));
  if (carrier.dtype == tensor.dtype()) {
    bytes.append_range(tensor.bytes());
  } else {
    bytes.append_range(
        MakeTensor({carrier.dtype, tensor.shape()}, ReadScalars<double>(tensor)).bytes());
  }
  return bytes;
}

Tensor DecodeNpy(std::span<const std::byte> bytes) {
  const auto take = [&](size_t size) {
    if (bytes.size() < size) Fail("the .npy header is truncated");
    std::string taken(reinterpret_cast<const char*>(bytes.data()), size);
    bytes = bytes.subspan(size);
    return taken;
  };
  if (take(kNpyMagic.size()) != kNpyMagic) Fail("not a .npy file; save the array with numpy.save");
  const int version = static_cast<uint8_t>(take(2)[0]);
  if (version < 1 || version > 3) Fail(".npy version {} is not one of 1 to 3", version);
  size_t header_size = 0;
  const std::string size_field = take(version == 1 ? 2 : 4);
  std::memcpy(&header_size, size_field.data(), size_field.size());
  if (header_size > kMaxHeaderSize) Fail("the .npy header claims to be {} bytes", header_size);

  const Header header = ParseHeader(take(header_size));
  Tensor tensor(header.type, bytes);
  if (header.big_endian) SwapByteOrder(tensor);
  return header.column_major ? FromColumnMajor(tensor) : tensor;
}

std::string AdviceOnLayout(Shape given, const Shape& needed) {
  const auto fits = [&](auto&& shape) {
    return std::ranges::equal(shape, needed, [](int64_t a, int64_t b) { return a == b || b < 0; });
  };
  const std::string_view array = given.size() + 1 == needed.size() ? "x[None]" : "x";
  if (array != "x") given.insert(given.begin(), 1);
  if (fits(given)) return StrFormat("; add the batch axis with {}", array);
  if (given.size() < 3 || given.size() > 5) return "";
  const std::string_view spatial = std::string_view("DHW").substr(5 - given.size());
  const std::array layouts = {StrFormat("NC{}", spatial), StrFormat("N{}C", spatial)};
  for (size_t from = 0; from < layouts.size(); ++from) {
    Ints order;
    for (char axis : layouts[1 - from])
      order.push_back(static_cast<int64_t>(layouts[from].find(axis)));
    if (!fits(order | std::views::transform([&](int64_t axis) { return given[axis]; }))) continue;
    return StrFormat("; that looks like {} for {}, so convert it with {}.transpose({:n})",
                     layouts[from], layouts[1 - from], array, order);
  }
  return "";
}

Tensor ArrayAs(const Tensor& array, const TensorType& type) {
  const NpyType& carrier = CarrierOf(type.dtype);
  if (array.shape() != type.shape) {
    Fail("it holds {}, but the model needs {}{}", array.type(), type,
         AdviceOnLayout(array.shape(), type.shape));
  }
  if (array.dtype() == type.dtype) return {type, array.bytes()};
  if (array.dtype() != carrier.dtype) {
    Fail("it holds {}, but the model needs {}; convert it with astype('{}')", array.type(), type,
         carrier.numpy_name);
  }
  const std::vector<double> values = ReadScalars<double>(array);
  for (double value : values) {
    if (!Holds(type.dtype, value)) Fail("it holds {}, which {} cannot", value, type.dtype);
  }
  return MakeTensor(type, values);
}

}  // namespace lockstep

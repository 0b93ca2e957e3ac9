// PyTorch's archives describe their tensors in Python's pickle format, and hold each storage in a
// record of its own.
#pragma once

#include <array>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "runtime_under_test/converters/pytorch/libtorch.h"

namespace lockstep::runtime::pytorch {

// An archive's contents, by their paths below its one top folder.
using Records = std::map<std::string, Bytes>;

// The tensors in what torch.save wrote, in order. It runs nothing of the file's, and throws for any
// object but tensors, numbers, text, and tuples, lists and dictionaries of those.
std::vector<Tensor> PickledTensors(const Records& records);

Records RecordsOfModule(const ModuleParts& parts);

// Those of protocol 2 that PyTorch uses, as Python's pickletools names them.
enum class Opcode : uint8_t {
  kMark = '(',
  kEmptyTuple = ')',
  kStop = '.',
  kBinFloat = 'G',
  kBinInt = 'J',
  kBinInt1 = 'K',
  kBinInt2 = 'M',
  kNone = 'N',
  kBinPersId = 'Q',
  kReduce = 'R',
  kBinUnicode = 'X',
  kEmptyList = ']',
  kAppend = 'a',
  kBuild = 'b',
  kGlobal = 'c',
  kAppends = 'e',
  kBinGet = 'h',
  kLongBinGet = 'j',
  kBinPut = 'q',
  kLongBinPut = 'r',
  kSetItem = 's',
  kTuple = 't',
  kSetItems = 'u',
  kEmptyDict = '}',
  kProto = 0x80,
  kNewObj = 0x81,
  kTuple1 = 0x85,
  kTuple2 = 0x86,
  kTuple3 = 0x87,
  kNewTrue = 0x88,
  kNewFalse = 0x89,
  kLong1 = 0x8a,
};

// What names a dtype in the module `torch`: the class of its storage, and the dtype itself.
struct PickledDType {
  DType dtype;
  std::string_view storage;
  std::string_view name;
};

inline constexpr auto kPickledDTypes = std::to_array<PickledDType>({
    {DType::kBool, "BoolStorage", "bool"},
    {DType::kI8, "CharStorage", "int8"},
    {DType::kI16, "ShortStorage", "int16"},
    {DType::kI32, "IntStorage", "int32"},
    {DType::kI64, "LongStorage", "int64"},
    {DType::kU8, "ByteStorage", "uint8"},
    {DType::kU16, "UInt16Storage", "uint16"},
    {DType::kU32, "UInt32Storage", "uint32"},
    {DType::kU64, "UInt64Storage", "uint64"},
    {DType::kF16, "HalfStorage", "float16"},
    {DType::kBF16, "BFloat16Storage", "bfloat16"},
    {DType::kF32, "FloatStorage", "float32"},
    {DType::kF64, "DoubleStorage", "float64"},
    {DType::kC64, "ComplexFloatStorage", "complex64"},
    {DType::kC128, "ComplexDoubleStorage", "complex128"},
});

}  // namespace lockstep::runtime::pytorch

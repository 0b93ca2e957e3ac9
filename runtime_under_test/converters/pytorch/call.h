// An operator's view of its arguments. A getter throws an Error if the argument is of another type.
#pragma once

#include <string_view>

#include "runtime_under_test/converters/common/movement.h"
#include "runtime_under_test/converters/pytorch/program.h"

namespace lockstep::runtime::pytorch {

[[noreturn]] void RefuseDatum(const Datum& datum, std::string_view due);
[[noreturn]] void RefuseTrainingMode(std::string_view layer);

template <class T>
const T& Expect(const Datum& datum, std::string_view due) {
  const T* value = datum.If<T>();
  if (!value) RefuseDatum(datum, due);
  return *value;
}

inline std::vector<Datum>& ItemsOf(const Datum& datum) { return *Expect<List>(datum, "a list"); }

struct Call {
  // An argument's position, or its name in the schema.
  using Key = std::variant<int, std::string_view>;

  // None if this overload has no such argument.
  const Datum& operator[](Key key) const;
  bool Has(Key key) const { return !(*this)[key].IsNone(); }

  ValueId Value(Key key) const { return Expect<ValueId>((*this)[key], "a tensor"); }
  std::vector<ValueId> Values(Key key) const;
  ValueId x() const { return Value(0); }
  Shape shape() const { return to.ShapeOf(x()); }
  int64_t rank() const { return to.RankOf(x()); }
  DType dtype() const { return to.DTypeOf(x()); }

  // A tensor of one element will do for a number, if its value is known.
  int64_t Int(Key key) const;
  double Real(Key key) const;
  int64_t IntOr(Key key, int64_t absent) const { return Has(key) ? Int(key) : absent; }
  double RealOr(Key key, double absent) const { return Has(key) ? Real(key) : absent; }
  bool Flag(Key key) const { return Has(key) && Real(key) != 0; }
  // Empty for None.
  std::string Text(Key key) const;
  // Empty for None. A lone number is a list of one.
  Ints IntList(Key key) const;
  // A size, or a count of elements, that is safe to multiply by another.
  int64_t Size(Key key) const;
  // Of the first argument. PyTorch lets a tensor of rank 0 have the axes 0 and -1.
  int64_t Axis(Key key = "dim") const;
  DType DTypeOr(DType absent, Key key = "dtype") const;

  Importer& to;
  const Statement& statement;
  std::vector<Datum> arguments;
};

}  // namespace lockstep::runtime::pytorch

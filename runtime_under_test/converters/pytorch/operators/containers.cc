// The language's own operators: lists, tuples, dictionaries, objects and exceptions.
#include <algorithm>
#include <ranges>

#include "runtime_under_test/converters/pytorch/operators.h"

namespace lockstep::runtime::pytorch {
namespace {

// No attribute is named so. It marks an object that the program has made, which is no state.
constexpr std::string_view kTemporaryMark;

Record::element_type& FieldsOf(const Datum& datum) { return *Expect<Record>(datum, "an object"); }

Datum* FindField(const Datum& record, std::string_view key) {
  auto& fields = FieldsOf(record);
  const auto field = std::ranges::find(fields, key, &std::pair<std::string, Datum>::first);
  return field == fields.end() ? nullptr : &field->second;
}

Datum SetField(const Datum& record, const std::string& key, const Datum& value) {
  Datum* field = FindField(record, key);
  return field ? *field = value : FieldsOf(record).emplace_back(key, value).second;
}

auto ItemAt(const Datum& list, int64_t index) {
  std::vector<Datum>& items = ItemsOf(list);
  const int64_t length = std::ssize(items);
  if (index < -length || index >= length)
    Fail("there is no item {} in a list of {}", index, length);
  return items.begin() + (index < 0 ? index + length : index);
}

Datum GetItem(const Call& c) {
  if (c[0].Is<List>()) return *ItemAt(c[0], c.Int(1));
  const std::string key = KeyOf(c.arguments.size() > 1 ? c[1] : c.statement.detail);
  const Datum* field = FindField(c[0], key);
  if (!field) Fail("there is no entry {:?}", key);
  return *field;
}

Datum SetItem(const Call& c) {
  if (!c[0].Is<List>()) return SetField(c[0], KeyOf(c[1]), c[2]);
  *ItemAt(c[0], c.Int(1)) = c[2];
  return c[0];
}

Datum SetAttribute(const Call& c) {
  const std::string name = KeyOf(c.statement.detail);
  if (FindField(c[0], kTemporaryMark) == nullptr) {
    Fail("unsupported: a write to the model's attribute {:?}; a graph keeps no state", name);
  }
  return SetField(c[0], name, c[1]);
}

Datum MakeRecord(std::span<const Datum> keys_and_values) {
  const Datum record = std::make_shared<Record::element_type>();
  for (size_t i = 0; i + 1 < keys_and_values.size(); i += 2) {
    SetField(record, KeyOf(keys_and_values[i]), keys_and_values[i + 1]);
  }
  return record;
}

Datum InsertItem(const Call& c) {
  std::vector<Datum>& items = ItemsOf(c[0]);
  const int64_t length = std::ssize(items);
  const int64_t index = std::clamp(c.Int(1), -length, length);
  return *items.insert(items.begin() + (index < 0 ? index + length : index), c[2]);
}

Datum PopItem(const Call& c) {
  const auto item = ItemAt(c[0], c.Int(1));
  Datum popped = *item;
  ItemsOf(c[0]).erase(item);
  return popped;
}

bool AreIdentical(const Datum& a, const Datum& b) {
  return a.index() == b.index() && std::visit(
                                       [&]<class T>(const T& value) {
                                         if constexpr (std::equality_comparable<T>)
                                           return value == std::get<T>(b);
                                         return false;
                                       },
                                       a);
}

Datum IsInstance(const Call& c) {
  // In the order of Datum's alternatives.
  constexpr std::array<std::string_view, 5> kNames = {"NoneType", "bool", "int", "float", "str"};
  if (!c[0].IsTensor() && c[0].index() >= kNames.size()) RefuseDatum(c[0], "a tensor or a number");
  return std::ranges::contains(ItemsOf(c.statement.detail),
                               c[0].IsTensor() ? "Tensor" : kNames[c[0].index()], KeyOf);
}

}  // namespace

std::string KeyOf(const Datum& key) {
  const auto* number = key.If<int64_t>();
  return number ? std::to_string(*number) : Expect<std::string>(key, "a string or an int");
}

Operators ContainerOperators() {
  // clang-format off
  Operators operators = {
    {"prim::Constant", [](const Call& c) {
       const Datum& value = c.statement.detail;
       return value.Is<List>() ? MakeList(ItemsOf(value)) : value;
     }},
    {"prim::ListConstruct prim::TupleConstruct", [](const Call& c) { return Datum(MakeList(c.arguments)); }},
    {"prim::ListUnpack prim::TupleUnpack prim::unchecked_cast prim::unchecked_unwrap_optional "
     "_unwrap_optional", [](const Call& c) { return c[0]; }},
    {"prim::DictConstruct dict", [](const Call& c) {
       if (c.arguments.size() == 1) Fail("unsupported: a dictionary that is made from another value");
       return MakeRecord(c.arguments);
     }},
    {"prim::CreateObject", [](const Call&) { return MakeRecord(std::vector<Datum>{std::string(kTemporaryMark), {}}); }},
    {"__getitem__ prim::TupleIndex prim::GetAttr", GetItem},
    {"_set_item", SetItem},
    {"prim::SetAttr", SetAttribute},
    {"append", [](const Call& c) { ItemsOf(c[0]).push_back(c[1]); return c[0]; }},
    {"extend", [](const Call& c) { ItemsOf(c[0]).append_range(std::vector(ItemsOf(c[1]))); return c[0]; }},
    {"reverse", [](const Call& c) { std::ranges::reverse(ItemsOf(c[0])); return c[0]; }},
    {"insert", InsertItem},
    {"pop", PopItem},
    {"keys", [](const Call& c) { return Datum(MakeList(FieldsOf(c[0]) | std::views::keys)); }},
    {"items", [](const Call& c) {
       const List pairs = MakeList({});
       for (const auto& [key, value] : FieldsOf(c[0])) pairs->emplace_back(MakeList({key, value}));
       return Datum(pairs);
     }},
    {"get", [](const Call& c) {
       const Datum* field = FindField(c[0], KeyOf(c[1]));
       return field ? *field : c[2];
     }},
    {"values", [](const Call& c) { return Datum(MakeList(FieldsOf(c[0]) | std::views::values)); }},
    {"__is__", [](const Call& c) { return Datum(AreIdentical(c[0], c[1])); }},
    {"__isnot__", [](const Call& c) { return Datum(!AreIdentical(c[0], c[1])); }},
    {"prim::isinstance", IsInstance},
    // Scripts format only error messages, which are clear enough with their placeholders left in.
    {"format", [](const Call& c) { return c[0]; }},
    {"prim::RaiseException", [](const Call& c) -> Datum { Fail("the model raises {:?}", c.Text(0)); }},
    {"_assert_scalar", [](const Call& c) {
       if (!c.Flag(0)) Fail("the model raises {:?}", c.Text(1));
       return Datum();
     }},
    {"prim::Uninitialized prim::Print warn _assert_tensor_metadata sym_constrain_range "
     "sym_constrain_range_for_size", [](const Call&) { return Datum(); }},
  };
  // clang-format on
  for (Operator& row : operators) row.sharing = Sharing::kReferences;
  return operators;
}

}  // namespace lockstep::runtime::pytorch

// Operators that read or write at places which a tensor gives.
#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <ranges>

#include "runtime_under_test/converters/common/arithmetic.h"
#include "runtime_under_test/converters/pytorch/operators.h"
#include "runtime_under_test/kernels/selection.h"
#include "specs/types/limits.h"

namespace lockstep::runtime::pytorch {
namespace {

ValueId AsVector(Importer& to, ValueId x) { return Reshape(to, x, {to.TypeOf(x).element_count()}); }

// PyTorch takes a tensor of rank 0 for one of the shape [1].
ValueId AtLeastVector(Importer& to, ValueId x) { return to.RankOf(x) > 0 ? x : AsVector(to, x); }

ValueId GatherAlong(Importer& to, ValueId x, ValueId indices, int64_t axis) {
  return to.Add(Op::kGather, {x, indices}, {{Attr::kAxis, axis}});
}

ValueId IndexSelect(const Call& c) {
  const ValueId y =
      GatherAlong(c.to, AtLeastVector(c.to, c.x()), AsVector(c.to, c.Value("index")), c.Axis());
  return c.rank() == 0 ? Reshape(c.to, y, {}) : y;
}

ValueId GatherEach(const Call& c) {
  const ValueId indices = c.Value("index");
  const ValueId y =
      c.to.Add(Op::kGatherElements, {AtLeastVector(c.to, c.x()), AtLeastVector(c.to, indices)},
               {{Attr::kAxis, c.Axis()}});
  return Reshape(c.to, y, c.to.ShapeOf(indices));
}

// The graph does not scatter bools.
ValueId ScatterAlong(Importer& to, ValueId x, const Datum& source, ValueId indices, int64_t axis,
                     Reduction reduction) {
  const TensorType type = to.TypeOf(x);
  const DType dtype = type.dtype == DType::kBool ? DType::kI32 : type.dtype;
  indices = AtLeastVector(to, indices);
  const Shape shape = to.ShapeOf(indices);
  ValueId updates = Cast(to, Converted(to, source, type.dtype), dtype);
  if (to.RankOf(updates) == 0) {
    updates = BroadcastTo(to, updates, shape);
  } else if (to.ShapeOf(updates) != shape) {
    updates = SliceBySize(to, updates, Ints(shape.size()), shape);
  }
  const ValueId y =
      to.Add(Op::kScatterElements, {AtLeastVector(to, Cast(to, x, dtype)), updates, indices},
             {{Attr::kAxis, axis}, {Attr::kReduction, reduction}});
  return Reshape(to, Cast(to, y, type.dtype), type.shape);
}

ValueId Scatter(const Call& c, Reduction reduction) {
  return ScatterAlong(c.to, c.x(), c[3], c.Value("index"), c.Axis(), reduction);
}

ValueId ScatterByName(const Call& c) {
  static const std::map<std::string, Reduction> kReductions = {
      {"", Reduction::kNone},    {"add", Reduction::kAdd},      {"sum", Reduction::kAdd},
      {"prod", Reduction::kMul}, {"multiply", Reduction::kMul}, {"amax", Reduction::kMax},
      {"amin", Reduction::kMin}};
  const auto reduction = kReductions.find(c.Text("reduce"));
  if (reduction == kReductions.end() || c.IntOr("include_self", 1) == 0) {
    Fail("unsupported: the reduction \"mean\", or one without include_self");
  }
  return Scatter(c, reduction->second);
}

// With one index for each whole slice.
ValueId ScatterSlices(const Call& c, const Datum& source, Reduction reduction) {
  const int64_t axis = PositiveAxis(c.Int("dim"), c.rank());
  Shape line(c.rank(), 1);
  Shape shape = c.shape();
  line[axis] = shape[axis] = c.to.TypeOf(c.Value("index")).element_count();
  const ValueId indices = BroadcastTo(c.to, Reshape(c.to, c.Value("index"), line), shape);
  return ScatterAlong(c.to, c.x(), source, indices, axis, reduction);
}

ValueId IndexAdd(const Call& c) {
  const Term source = {c.to, c.Value(3)};
  const bool scales = c.Real("alpha") != 1;
  return ScatterSlices(c, scales ? (source * c.Real("alpha")).id : source.id, Reduction::kAdd);
}

bool IsMask(const Importer& to, ValueId id) {
  return to.DTypeOf(id) == DType::kBool || to.DTypeOf(id) == DType::kU8;
}

// For each axis of a mask, the indices of its true elements. They decide a shape.
std::vector<ValueId> TruePlaces(Importer& to, ValueId mask) {
  const Shape shape = to.ShapeOf(mask);
  const Ints truths = to.KnownInts(mask);
  std::vector<ValueId> lines;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const int64_t stride = ElementCount(std::span(shape).subspan(axis + 1));
    Ints line;
    for (const auto& [i, truth] : std::views::enumerate(truths)) {
      if (truth != 0) line.push_back(i / stride % shape[axis]);
    }
    lines.push_back(IntsConstant(to, line, {std::ssize(line)}, DType::kI64));
  }
  if (lines.empty()) Fail("unsupported: a mask of rank 0");
  return lines;
}

// NumPy's advanced indexing, by a list that has None for each axis that is kept whole.
ValueId Indexed(Importer& to, ValueId x, const Datum& indices) {
  Ints order;
  std::vector<ValueId> lines;
  int64_t next = 0;
  Shape picks;
  for (const Datum& item : ItemsOf(indices)) {
    if (item.IsNone()) {
      ++next;
      continue;
    }
    const ValueId id = Expect<ValueId>(item, "a tensor");
    for (ValueId line : IsMask(to, id) ? TruePlaces(to, id) : std::vector{id}) {
      order.push_back(PositiveAxis(next++, to.RankOf(x)));
      lines.push_back(line);
      picks = BroadcastShapes(picks, to.ShapeOf(line)).value_or(picks);
    }
  }
  if (lines.empty()) return x;
  if (lines.size() == 1) return GatherAlong(to, x, lines.front(), order.front());

  const int64_t count = std::ssize(lines);
  // The picks take the place of their axes if those are adjacent, and else come first.
  const int64_t place = order.back() - order.front() == count - 1 ? order.front() : 0;
  for (int64_t axis = 0; axis < to.RankOf(x); ++axis) {
    if (!std::ranges::contains(order, axis)) order.push_back(axis);
  }
  for (ValueId& line : lines)
    line = AsVector(to, BroadcastTo(to, Cast(to, line, DType::kI64), picks));
  const ValueId rows = to.Add(Op::kGatherNd, {Transpose(to, x, order), Stack(to, lines, 1)});
  const ValueId placed = MoveAxis(to, rows, 0, place);
  Shape shape = to.ShapeOf(placed);
  shape.insert_range(shape.erase(shape.begin() + place), picks);
  return Reshape(to, placed, shape);
}

ValueId IndexPut(const Call& c) {
  Importer& to = c.to;
  const ValueId values = Converted(to, c[2], c.dtype());
  const bool adds = c.Flag("accumulate");
  const std::vector<Datum>& indices = ItemsOf(c[1]);
  const ValueId* mask = indices.size() == 1 ? indices.front().If<ValueId>() : nullptr;
  // x[mask] = number needs no knowledge of the mask.
  if (mask != nullptr && IsMask(to, *mask) && !adds && to.TypeOf(values).element_count() == 1) {
    Shape shape = to.ShapeOf(*mask);
    shape.resize(c.rank(), 1);
    return to.Add(Op::kWhere, {Reshape(to, Cast(to, *mask, DType::kBool), shape),
                               Reshape(to, values, {}), c.x()});
  }
  const ValueId places = Indexed(to, Places(to, c.shape()), c[1]);
  const ValueId updates = AsVector(to, BroadcastTo(to, values, to.ShapeOf(places)));
  const ValueId y = ScatterAlong(to, AsVector(to, c.x()), updates, AsVector(to, places), 0,
                                 adds ? Reduction::kAdd : Reduction::kNone);
  return Reshape(to, y, c.shape());
}

ValueId OneHotVectors(const Call& c) {
  if (c.Int(1) < 0) Fail("unsupported: one_hot with no number of classes");
  return OneHot(c.to, c.x(), c.Int(1), -1, Converted(c.to, 1, DType::kI64),
                Converted(c.to, 0, DType::kI64));
}

// The other axes broadcast.
ValueId TakeAlong(const Call& c) {
  if (!c.Has("dim")) return GatherAlong(c.to, AsVector(c.to, c.x()), AsVector(c.to, c.Value(1)), 0);
  const int64_t axis = PositiveAxis(c.Int("dim"), c.rank());
  Shape shape = c.shape();
  Shape picks = c.to.ShapeOf(c.Value(1));
  for (auto [i, size, picked] : std::views::zip(std::views::iota(0), shape, picks)) {
    if (i != axis) size = picked = size == 1 ? picked : size;
  }
  return c.to.Add(Op::kGatherElements,
                  {BroadcastTo(c.to, c.x(), shape), BroadcastTo(c.to, c.Value(1), picks)},
                  {{Attr::kAxis, axis}});
}

ValueId SelectWhereTrue(const Call& c) {
  const Shape shape = BroadcastShapes(c.shape(), c.to.ShapeOf(c.Value(1))).value_or(c.shape());
  return Indexed(c.to, BroadcastTo(c.to, c.x(), shape),
                 MakeList({BroadcastTo(c.to, c.Value(1), shape)}));
}

std::vector<ValueId> PlacesOfNonzeros(const Call& c) {
  return TruePlaces(c.to, Converted(c.to, c[0], DType::kBool));
}

// [bag, index, 1]: whether the bag holds that index.
Term BagMembers(const Call& c, const Term& indices) {
  Importer& to = c.to;
  const int64_t count = to.TypeOf(indices.id).element_count();
  ValueId edges = Cast(to, c.Value("offsets"), DType::kI64);
  if (!c.Flag("include_last_offset")) {
    edges = to.Add(Op::kConcat, {edges, IntsConstant(to, {count}, {1}, DType::kI64)},
                   {{Attr::kAxis, 0}});
  }
  const auto edge = [&](AxisSlice slice) {
    return indices.With(Unsqueeze(to, SliceAxis(to, edges, 0, slice), {1, 2}));
  };
  const Term places = indices.With(Places(to, {count, 1}));
  const Term within = places(Op::kGreaterEqual, edge({.stop = -1}))(
      Op::kAnd, places(Op::kLess, edge({.start = 1})));
  const Term column = indices.With(Reshape(to, indices.id, {count, 1}));
  return within(Op::kAnd, column(Op::kNotEqual, c.RealOr("padding_idx", -1)));
}

// The modes are sum, mean and max. An empty bag gives zeros.
ValueId ReduceBags(const Call& c) {
  const Term indices = {c.to, AsVector(c.to, c.Value("indices"))};
  const Term outside = BagMembers(c, indices)(Op::kNot);
  const Term rows = WorkingTerm(c.to, GatherAlong(c.to, c.x(), indices.id, 0), c.dtype());
  const auto total = [&](const Term& x) {
    return x.Unless(outside, 0).Reduced(Op::kReduceSum, {1}, false);
  };
  if (c.Has("per_sample_weights")) {
    const ValueId weights = Reshape(c.to, c.Value("per_sample_weights"), {-1, 1});
    return total(rows * WorkingTerm(c.to, weights, c.dtype())).As(c.dtype());
  }
  if (c.Int("mode") == 0) return total(rows).As(c.dtype());
  const Term sizes = total(rows.Like(1));
  const Term reduced = c.Int("mode") == 1
                           ? total(rows) / sizes
                           : rows.Unless(outside, -HUGE_VAL).Reduced(Op::kReduceMax, {1}, false);
  return reduced.Unless(sizes(Op::kEqual, 0), 0).As(c.dtype());
}

// The kernel sorts whatever it is asked. What is not asked for is empty.
Datum DistinctElements(const Call& c) {
  const ValueId x = AsVector(c.to, c.x());
  const auto [firsts, counts, inverse] = DistinctSlices(c.to.Known(x), /*sorted=*/true);
  const auto indices = [&](bool is_wanted, const Ints& list, const Shape& shape) {
    return IntsConstant(c.to, is_wanted ? list : Ints(), is_wanted ? shape : Shape{0}, DType::kI64);
  };
  const bool gives_counts = c.Flag("return_counts");
  return MakeList(
      std::vector{GatherAlong(c.to, x, indices(true, firsts, {std::ssize(firsts)}), 0),
                  indices(gives_counts || c.Flag("return_inverse"), inverse, c.to.ShapeOf(c.x())),
                  indices(gives_counts, counts, {std::ssize(counts)})});
}

Datum EmbeddingBags(const Call& c) {
  const Unavailable saved = {"what embedding_bag saves for its gradient"};
  return MakeList({ReduceBags(c), saved, saved, saved});
}

}  // namespace

ValueId Places(Importer& to, const Shape& shape) {
  ValidateShape(shape);
  CheckByteCount(ElementCount(shape) * sizeof(int64_t), "a computed constant");
  Tensor places({DType::kI64, shape});
  std::ranges::iota(places.As<int64_t>(), 0);
  return to.Constant(std::move(places));
}

// One gather from the old elements followed by the new, which suits every dtype.
ValueId Overwritten(Importer& to, ValueId x, ValueId places, ValueId update) {
  const Shape shape = to.ShapeOf(x);
  const int64_t count = ElementCount(shape);
  const Ints written = to.KnownInts(places);
  Ints sources(std::from_range, std::views::iota(int64_t{0}, count));
  if (written == sources) return Reshape(to, update, shape);
  for (const auto& [i, place] : std::views::enumerate(written)) {
    if (sources[place] != place) Fail("unsupported: a write through a view whose elements overlap");
    sources[place] = count + i;
  }
  const ValueId both =
      to.Add(Op::kConcat, {AsVector(to, x), AsVector(to, update)}, {{Attr::kAxis, 0}});
  return GatherAlong(to, both, IntsConstant(to, sources, shape, DType::kI32), 0);
}

Operators IndexingOperators() {
  using C = const Call&;
  // clang-format off
  return {
    {"embedding", [](C c) { return GatherAlong(c.to, c.x(), c.Value(1), 0); }},
    {"embedding_bag _embedding_bag _embedding_bag_forward_only", EmbeddingBags},
    {"take_along_dim", TakeAlong},
    {"masked_select", SelectWhereTrue},
    {"nonzero", [](C c) { return Stack(c.to, PlacesOfNonzeros(c), 1); }, Sharing::kNoneInAnyOrder},
    {"nonzero_numpy", [](C c) { return Datum(MakeList(PlacesOfNonzeros(c))); }, Sharing::kNoneInAnyOrder},
    {"_unique2", DistinctElements},
    {"take", [](C c) { return GatherAlong(c.to, AsVector(c.to, c.x()), c.Value(1), 0); }},
    {"index_select", IndexSelect},
    {"gather", GatherEach},
    {"index _unsafe_index", [](C c) { return Indexed(c.to, c.x(), c[1]); }, Sharing::kNoneInAnyOrder},
    {"index_put _index_put_impl _unsafe_index_put", IndexPut},
    {"scatter scatter_reduce", ScatterByName},
    {"scatter_add", [](C c) { return Scatter(c, Reduction::kAdd); }},
    {"index_copy index_fill", [](C c) { return ScatterSlices(c, c[3], Reduction::kNone); }},
    {"index_add", IndexAdd},
    {"one_hot", OneHotVectors},
  };
  // clang-format on
}

}  // namespace lockstep::runtime::pytorch

#include "harness/diff/compare.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "harness/diff/dither.h"
#include "harness/diff/expected_error.h"
#include "harness/diff/interface.h"
#include "harness/diff/layers.h"
#include "harness/diff/pairing.h"

namespace lockstep::diff {
namespace {

// How many of the layers that lose the most are named, when no layer is at fault.
constexpr size_t kMostLossySuspects = 5;
// Two runs of a quantised model that round one number differently soon differ as much from each
// other as from the original. The margin is for outputs of few elements.
constexpr double kRerunMargin = 2;

// With no budget, a layer is a suspect if it loses a tenth of its result to clipping.
constexpr double kHeavyClippingDb = 20;

// A model with its inputs, and the outputs of its runtime as real numbers.
struct Side {
  Side(const ModelRun& given, std::span<const TensorType> input_types)
      : run(given), network(given.test_case.graph, input_types, given.names_every_tensor) {
    for (const Tensor& input : run.test_case.inputs) inputs.push_back(Tensor(input).Shared());
    for (size_t k = 0; k < run.outputs.size(); ++k) {
      outputs.push_back(network.AsReal(network.graph().outputs()[k], run.outputs[k]));
    }
  }

  Evaluation::Given Inputs() const {
    return [this](ValueId id) -> std::optional<Tensor> {
      const std::span<const ValueId> ids = network.graph().inputs();
      const auto input = std::ranges::find(ids, id);
      return input == ids.end() ? std::nullopt : std::optional(inputs[input - ids.begin()]);
    };
  }
  ExpectedError OfOutputs() const {
    return {network, {std::from_range, network.graph().outputs()}, Inputs(), run.contract};
  }

  const ModelRun& run;
  Network network;
  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs;
};

using OutputMatches = std::vector<std::optional<OutputMatch>>;

std::vector<Pair> Ends(const Network& a, const Network& b, const OutputMatches& matches) {
  std::vector<Pair> ends = PairInputs(a.graph(), b.graph());
  // The quantisation of an input is a layer of its own.
  for (Pair& pair : ends) {
    if (a.RealType(pair.original).dtype != b.RealType(pair.converted).dtype) continue;
    while (!b.EndsLayer(pair.converted) && !b.UsersOf(pair.converted).empty() &&
           a.EndsLayer(pair.original)) {
      const Node& user = b.graph().nodes()[b.UsersOf(pair.converted).front()];
      if (!ChangesRepresentation(b.graph(), user)) break;
      pair.converted = user.results.front();
    }
  }
  for (size_t k = 0; k < matches.size(); ++k) {
    const ValueId id = a.graph().outputs()[k];
    if (!matches[k] || a.graph().TypeOf(id).element_count() == 0) continue;
    ends.push_back(
        {id, b.graph().outputs()[matches[k]->position], matches[k]->layout, PairedBy::kPosition});
  }
  return ends;
}

// The tensor of the file from which a paired value follows by views alone. Where there is a choice
// it is the integers, since to expose those does not stop a runtime from fusing their operator.
std::optional<ValueId> ToExpose(const Network& network, ValueId id, const Observer& observer) {
  std::optional<ValueId> exposed;
  for (;; id = network.ProducerOf(id)->operands.front()) {
    const bool is_integers = network.RealType(id).quantization.has_value();
    if (observer.can_show(id) && (!exposed || is_integers)) exposed = id;
    if (id == network.SourceOf(id) || (exposed && network.RealType(*exposed).quantization) ||
        (exposed && !ChangesRepresentation(network.graph(), *network.ProducerOf(id)))) {
      return exposed;
    }
  }
}

// The values of the pairs as the runtime computes them. Pairs that it cannot show are removed.
std::optional<Evaluation> Observed(const Side& side, std::vector<Pair>& pairs,
                                   const Observer& observer) {
  const Network& network = side.network;
  std::set<ValueId> exposed;
  for (const Pair& pair : pairs) {
    const std::optional<ValueId> id = ToExpose(network, pair.converted, observer);
    if (id && network.ProducerOf(*id)) exposed.insert(*id);
  }
  std::vector ids(std::from_range, network.graph().outputs());
  const size_t outputs = ids.size();
  for (ValueId id : ids) exposed.erase(id);
  ids.append_range(exposed);
  const std::optional<std::vector<Tensor>> tensors = observer.run(std::span(ids).subspan(outputs));
  if (!tensors) return std::nullopt;
  std::erase_if(pairs, [&](const Pair& pair) {
    return network.ProducerOf(pair.converted) != nullptr &&
           !ToExpose(network, pair.converted, observer);
  });
  Evaluation values(network, side.Inputs());
  for (size_t k = 0; k < ids.size(); ++k)
    values.Set(ids[k], network.AsStored(ids[k], (*tensors)[k]));
  return values;
}

// A tensor counts as paired if any view of the same numbers is.
void ListUnpaired(const Network& network, const std::string& model, std::span<const Pair> pairs,
                  ValueId Pair::* member, std::vector<UnpairedTensor>& unpaired) {
  std::set<ValueId> sources;
  for (const Pair& pair : pairs) sources.insert(network.SourceOf(pair.*member));
  for (ValueId id = 0; id < network.size(); ++id) {
    if (network.IsFixed(id) || !network.IsInFile(id) || sources.contains(network.SourceOf(id)))
      continue;
    const Node* node = network.ProducerOf(id);
    unpaired.push_back({model, network.NameOf(id), std::string(node ? ToString(node->op) : "input"),
                        ToString(network.graph().TypeOf(id))});
  }
}

bool HasFault(std::span<const DiffLayer> layers) {
  return std::ranges::contains(layers, Loss::kFault, &DiffLayer::cause);
}

void JudgeOutputs(const Side& a, const Side& b, const OutputMatches& matches, Evaluation& traced,
                  bool quantized, DiffReport& report) {
  const bool has_fault = HasFault(report.layers);
  ExpectedError before = a.OfOutputs();
  ExpectedError after = b.OfOutputs();
  for (size_t k = 0; k < matches.size(); ++k) {
    DiffOutput& output =
        report.outputs.emplace_back(a.network.NameOf(a.network.graph().outputs()[k]));
    if (!matches[k]) continue;
    const auto& [position, layout] = *matches[k];
    const ValueId id = b.network.graph().outputs()[position];
    const Numbers expected = NumbersOf(a.outputs[k]);
    const Distance distance = Between(expected, NumbersOf(b.outputs[position], layout));
    output.converted = b.network.NameOf(id);
    output.sqnr_db = distance.Db();
    if (report.min_sqnr_db) {
      output.budget_db = report.min_sqnr_db;
      output.passed = output.sqnr_db >= output.budget_db;
      continue;
    }
    // Clipping and ties have no spread. They are judged in the layers, whose run shows their sum.
    double allowed = 0;
    if (!has_fault && (quantized || !b.network.HoldsReals(id))) {
      const double in_layers = Between(expected, NumbersOf(traced.Real(id), layout)).error;
      if (std::isfinite(in_layers)) allowed = kRerunMargin * in_layers;
    }
    const Allowance derived =
        allowed > 0 && distance.error <= allowed
            ? Allowance()
            : AllowanceOf({a.network.graph().outputs()[k], id, layout}, before, a.outputs[k], after,
                          b.outputs[position], distance.error);
    allowed += derived.total();
    const bool allows_zeros =
        b.network.HoldsReals(id) && distance.signal > 0 && allowed >= distance.signal;
    if (!has_fault && (allows_zeros || derived.is_vacuous)) {
      report.no_verdict.push_back(
          StrFormat("on these inputs, roundings alone may move the output {:?} by its whole size; "
                    "give other inputs, or --min-sqnr",
                    output.original));
    }
    output.budget_db = Distance{distance.signal, allowed}.Db();
    output.passed = distance.error <= allowed;
  }
}

void FindSuspects(const Settings& settings, DiffReport& report) {
  const bool outputs_pass = std::ranges::all_of(report.outputs, &DiffOutput::passed);
  const bool over_budget = settings.min_sqnr_db && !outputs_pass;
  // The layers after a fault get values that they were not calibrated for.
  const bool has_fault = HasFault(report.layers);
  const bool clipping_counts = !has_fault && !settings.min_sqnr_db && !settings.random_inputs;
  std::vector<size_t> order(report.layers.size());
  std::ranges::iota(order, 0);
  std::ranges::stable_sort(order, {}, [&](size_t k) {
    return std::pair(report.layers[k].cause != Loss::kFault, report.layers[k].local_sqnr_db);
  });
  for (size_t k : order) {
    const Loss cause = report.layers[k].cause;

    const bool loses_most = over_budget && !has_fault &&
                            report.suspects.size() < kMostLossySuspects &&
                            report.layers[k].local_sqnr_db < Distance::kMostDb;
    if (cause == Loss::kFault ||
        (cause == Loss::kClipping && clipping_counts &&
         report.layers[k].local_sqnr_db < kHeavyClippingDb) ||
        loses_most) {
      report.suspects.push_back(k);
    }
  }
  report.failed = !outputs_pass || (!settings.min_sqnr_db && !report.suspects.empty());
  if (settings.random_inputs &&
      std::ranges::contains(report.layers, Loss::kClipping, &DiffLayer::cause)) {
    report.notes.emplace_back(
        "Some layers clip, but the inputs are random. Give real ones with --input to judge that.");
  }
}

}  // namespace

DiffReport Compare(const ModelRun& original, const ModelRun& converted, const Settings& settings) {
  const RealInputTypes input_types(original.test_case.graph, converted.test_case.graph);
  Side a(original, input_types.original);
  Side b(converted, input_types.converted);
  FindSharedWeights(a.network, b.network);
  const OutputMatches matches = MatchOutputs(a.network, a.outputs, b.network, b.outputs);
  Evaluation on_simd(b.network, b.Inputs());
  std::vector<Pair> pairs =
      PairValues(a.network, a.inputs, b.network, on_simd, Ends(a.network, b.network, matches));
  std::vector<Pair> all_pairs = pairs;
  std::optional<Evaluation> observed =
      settings.observer ? Observed(b, pairs, *settings.observer) : std::nullopt;
  Evaluation& values = observed ? *observed : on_simd;

  DiffReport report = {.original = {.graph = a.network.graph()},
                       .converted = {.graph = b.network.graph()},
                       .min_sqnr_db = settings.min_sqnr_db};
  report.layers = MeasureLayers(a.network, a.inputs, b.network, values, pairs,
                                observed ? converted.contract : Contract());
  // Where the runtime cannot show a tensor, layers are longer. A fault that is in the file itself
  // can be placed more closely.
  if (HasFault(report.layers) && observed && pairs.size() < all_pairs.size()) {
    std::vector<DiffLayer> finer =
        MeasureLayers(a.network, a.inputs, b.network, on_simd, all_pairs, {});
    if (HasFault(finer)) {
      report.layers = std::move(finer);
      report.notes.emplace_back("The fault is in the file, and these layers are computed by simd.");
      pairs = std::move(all_pairs);
    }
  }
  ListUnpaired(a.network, "original", pairs, &Pair::original, report.unpaired);
  ListUnpaired(b.network, "converted", pairs, &Pair::converted, report.unpaired);
  const bool quantized = IsQuantized(a.network) || IsQuantized(b.network);
  JudgeOutputs(a, b, matches, values, quantized, report);
  FindSuspects(settings, report);
  if (report.failed && report.suspects.empty() &&
      std::ranges::all_of(matches, &std::optional<OutputMatch>::has_value)) {
    report.notes.emplace_back(
        "No layer is at fault when the layers are looked at. A runtime may compute its file in "
        "another way when it runs it whole: try `lockstep check` on each model.");
  }
  return report;
}

}  // namespace lockstep::diff

#include "harness/runner/refusals.h"

#include <algorithm>
#include <cctype>
#include <ranges>

#include "harness/runner/runner.h"
#include "harness/runner/support_probe.h"
#include "reference/converters/common/formulas.h"
#include "reference/evaluation/evaluate.h"
#include "reference/evaluation/specialize.h"
#include "specs/io/lsir.h"
#include "specs/ir/regions.h"
#include "specs/types/scalars.h"

namespace lockstep {
namespace {

// Signs of a failed assertion in a runtime's message, in lower case.
constexpr auto kAssertionWords = std::to_array<std::string_view>(
    {"assert", "internal error", "internalerror", "unreachable", "::at", "_m_range_check",
     "out_of_range", "bad_cast", "bad_optional_access", "bad_variant_access", "narrowing_error"});
// What the check macros of ONNX Runtime, LiteRT, OpenVINO and glog print. Runtimes also use these
// to refuse a dtype, so they mark a fault only where the operator runs on that dtype.
constexpr auto kFailedCheckWords = std::to_array<std::string_view>(
    {" was false", " was not true", "' failed at ", "check failed"});
// With one of these, the message states a limit that the runtime's authors knew of.
constexpr auto kLimitWords =
    std::to_array<std::string_view>({"support", "implement", "no conversion rule"});

bool Mentions(const RunFailure& refusal, std::span<const std::string_view> words) {
  std::string text = refusal.message + '\n' + refusal.output;
  for (char& c : text) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return std::ranges::any_of(words, [&](std::string_view word) { return text.contains(word); });
}

bool StatesALimit(const RunFailure& refusal) {
  return refusal.kind == RunFailure::Kind::kUnsupported || Mentions(refusal, kLimitWords);
}

bool Says(const RunFailure& refusal, std::span<const std::string_view> words) {
  return Mentions(refusal, words) && !StatesALimit(refusal);
}

std::string WithoutDigits(std::string text) {
  std::erase_if(text, [](char c) { return c >= '0' && c <= '9'; });
  return text;
}

// Passes may break a node that has a kernel, or remove one that has none.
RunOptions WithoutPasses(const Runner& runner) {
  RunOptions options;
  for (const PassInfo& pass : runner.info().passes) {
    if (pass.concerns_operators) options.disabled_passes.push_back(pass.name);
  }
  return options;
}

class NodeQuestions {
 public:
  NodeQuestions(Runner& runner, const Case& test_case, RefusalMemo& memo)
      : runner_(runner), case_(test_case), memo_(memo), options_(WithoutPasses(runner)) {}

  void FindLacking(Spelling spelling, RunFailure& refusal) {
    for (NodeId id = 0; id < graph().nodes().size(); ++id) {
      const std::array alone = {id};
      if (!Lack(alone, spelling)) continue;
      if (const std::optional<std::string> reason = Lack(alone, {})) {
        refusal.refused_nodes[id] = *reason;
        continue;
      }
      Spelling accepted;
      for (Respelling respelling : spelling.Members()) {
        if (const std::optional<std::string> reason =
                Lack(alone, accepted | Spelling{respelling})) {
          refusal.refused_spellings[respelling] = *reason;
          refusal.respelled_nodes.push_back(id);
        } else {
          accepted.Insert(respelling);
        }
      }
    }
  }

  // The target may have each node of a formula, and lack the one operator that it is written as.
  void FindLackingFormula(RunFailure& refusal) {
    if (!case_.spelling.contains(Respelling::kSynonyms)) return;
    for (const FormulaUse& use : FindFormulas(graph())) {
      const std::optional<std::string> reason = Lack(use.nodes, case_.spelling);
      if (reason && !Lack(use.nodes, case_.spelling - Spelling{Respelling::kSynonyms}))
        refusal.refused_spellings[Respelling::kSynonyms] = *reason;
    }
  }

  // If sizes change, a writer may have to leave out respellings, and then writes another operator.
  // Only the same refusal shows that, but for the numbers in the names of values.
  void FindLackingIfPlain(RunFailure& refusal) {
    for (NodeId id = 0; id < graph().nodes().size(); ++id) {
      if (Lack(std::array{id}, {}).transform(WithoutDigits) == WithoutDigits(refusal.Reason()))
        refusal.refused_nodes[id] = refusal.Reason();
    }
  }

  // A respelling may use an operator only beside certain nodes, as when one of them is left out and
  // makes a product a square. No node alone then shows that the target lacks that operator.
  void FindLackingOfWholeGraph(RunFailure& refusal) {
    // Without passes to switch off, it may as well be an optimiser that made the operator.
    if (runner_.info().passes.empty() || case_.spelling.empty() || !StatesALimit(refusal)) return;
    const std::optional<RunFailure> without_passes = runner_.RefusalOf(case_, options_);
    if (!without_passes || !StatesALimit(*without_passes)) return;
    for (Respelling respelling : case_.spelling.Members()) {
      const Case plainer = {graph(), case_.inputs, case_.spelling - Spelling{respelling}};
      if (runner_.RefusalOf(plainer, options_)) continue;
      refusal.refused_spellings[respelling] = without_passes->Reason();
      return;
    }
  }

  // Most formats need an operator to copy an output that is a leaf, or is listed twice.
  bool LacksACopy() {
    return std::ranges::any_of(graph().outputs(), [&](ValueId id) {
      const bool is_listed_once = std::ranges::count(graph().outputs(), id) == 1;
      if (graph().values()[id].producer && is_listed_once) return false;
      GraphBuilder builder;
      const ValueId x = builder.AddInput(graph().TypeOf(id));
      const Case copy = {
          std::move(builder).Build({x}), {Tensor(graph().TypeOf(id))}, case_.spelling};
      return runner_.RefusalOf(copy, options_).has_value();
    });
  }

 private:
  const Graph& graph() const { return case_.graph; }

  // The target's message, if it refuses the nodes alone because it has no kernel for them. They
  // are one node, or a formula.
  std::optional<std::string> Lack(std::span<const NodeId> nodes, Spelling spelling) {
    const Node& node = graph().nodes()[nodes.back()];
    std::vector<ValueId> fed;
    Case alone = {GraphOf(nodes, fed), {}, spelling};
    const Bytes encoded = EncodeGraph(alone.graph);
    const auto [answer, is_new] = memo_.nodes.try_emplace(
        StrFormat("{}", NamesOf(spelling))
            .append(reinterpret_cast<const char*>(encoded.data()), encoded.size()));
    if (is_new) {
      for (ValueId id : fed) alone.inputs.push_back(HarmlessValue(id, node));
      answer->second = runner_.RefusalOf(alone, options_);
    }
    const std::optional<RunFailure>& refusal = answer->second;
    if (!refusal || IsFailedAssertion(*refusal)) return std::nullopt;
    if (Says(*refusal, kFailedCheckWords) && RunsAnyLike(node)) return std::nullopt;
    return refusal->Reason();
  }

  bool RunsAnyLike(const Node& node) {
    const std::pair pair = {node.op, graph().DTypeOf(node)};
    const auto [answer, is_new] = memo_.pairs.try_emplace(pair);
    if (is_new) answer->second = ProbePair(runner_, {}, pair).result.has_value();
    return answer->second;
  }

  // Gives `fed` the value that each input stands for. An operand that comes twice is one input,
  // since a writer may spell that case in its own way.
  Graph GraphOf(std::span<const NodeId> nodes, std::vector<ValueId>& fed) const {
    GraphBuilder builder;
    std::map<ValueId, ValueId> copies;
    std::vector<ValueId> results;
    for (NodeId n : nodes) {
      const Node& node = graph().nodes()[n];
      std::vector<ValueId> operands;
      for (ValueId id : node.operands) {
        if (!copies.contains(id)) {
          const Value& value = graph().values()[id];
          if (!value.constant) fed.push_back(id);
          copies[id] =
              value.constant ? builder.AddConstant(*value.constant) : builder.AddInput(value.type);
        }
        operands.push_back(copies[id]);
      }
      results = builder.AddNode(node.op, std::move(operands), node.attributes);
      copies.insert_range(std::views::zip(node.results, results));
    }
    return std::move(builder).Build(std::move(results));
  }

  // Floats are all 1, so that a kernel which fails on certain values is not taken for a missing
  // one. Integers may be indices or divisors, and keep their values, as does all that decides a
  // size.
  Tensor HarmlessValue(ValueId id, const Node& user) {
    const TensorType& type = graph().TypeOf(id);
    if (HasFloatScalars(type.dtype) && !IsDynamic(user.op))
      return MakeTensor(type, std::vector(type.scalar_count(), 1.0));
    if (bounds_.empty()) bounds_ = EvaluateGraph(graph(), case_.inputs);
    return bounds_[id].Representative();
  }

  Runner& runner_;
  const Case& case_;
  RefusalMemo& memo_;
  RunOptions options_;
  // Evaluated when first needed.
  std::vector<Bounds> bounds_;
};

bool LacksVariables(Runner& runner, const Case& test_case) {
  if (test_case.sequence.state.empty() || !test_case.spelling.contains(Respelling::kVariables)) {
    return false;
  }
  // A runtime may keep only some dtypes in variables.
  return std::ranges::any_of(test_case.sequence.state, [&](const State& state) {
    const Tensor first({test_case.inputs[state.input].dtype(), {2}});
    GraphBuilder builder;
    const std::vector outputs = {builder.AddInput(first.type()), builder.AddInput(first.type())};
    const Case kept = {std::move(builder).Build(outputs),
                       {first, first},
                       {Respelling::kVariables},
                       {.state = {{0, 1}}}};
    return runner.RefusalOf(kept, {}).has_value();
  });
}

}  // namespace

// NOLINTBEGIN(misc-no-recursion): a step alone has no steps.
void ExplainRefusalOfSteps(Runner& runner, const Case& test_case, RefusalMemo& memo,
                           RunFailure& refusal) {
  const auto refused_step = [&] {
    const std::span<const Tensor> inputs = StepsOf(test_case)[refusal.steps_done];
    return Case{Specialize(test_case.graph, inputs), {std::from_range, inputs}, test_case.spelling};
  };
  const auto lacks_step = [&] {
    return FailedAs(runner.Run(refused_step()), RunFailure::Kind::kUnsupported);
  };
  const auto lacks_plain_node = [&] {
    const Case step = refused_step();
    NodeQuestions(runner, step, memo).FindLackingIfPlain(refusal);
    return !refusal.refused_nodes.empty();
  };
  // Sizes that it has just run are no limit of its own, whatever it says.
  const Steps steps = StepsOf(test_case);
  const bool has_run_sizes = std::ranges::any_of(
      std::span(steps).first(refusal.steps_done), [&](std::span<const Tensor> step) {
        return TypesOf(step) == TypesOf(steps[refusal.steps_done]);
      });
  const bool may_take_other_branch = HasDynamicNode(test_case.graph);
  if (has_run_sizes && !may_take_other_branch) {
    refusal.kind = RunFailure::Kind::kRejected;
  } else if (StatesALimit(refusal) || lacks_step() || LacksVariables(runner, test_case) ||
             lacks_plain_node()) {
    refusal.kind = RunFailure::Kind::kUnsupported;
  }
}
// NOLINTEND(misc-no-recursion)

void ExplainRefusal(Runner& runner, const Case& test_case, RefusalMemo& memo, RunFailure& refusal) {
  // A native node is alone already, and the nodes of its graph are not in its file.
  if (runner.SendsNativeFile(test_case.graph)) {
    if (!IsFailedAssertion(refusal) && !Says(refusal, kFailedCheckWords))
      refusal.kind = RunFailure::Kind::kUnsupported;
    return;
  }
  const auto lacks_something = [&] {
    return !refusal.refused_nodes.empty() || !refusal.refused_spellings.empty();
  };
  const size_t nodes = test_case.graph.nodes().size();
  NodeQuestions questions(runner, test_case, memo);
  questions.FindLacking(test_case.spelling, refusal);
  // If one node needs the format's newest version, the writer uses it for the whole graph. So try
  // the nodes in that version too.
  const Spelling newest =
      test_case.spelling - Spelling{Respelling::kOlderVersion, Respelling::kOldestVersion};
  if (!lacks_something() && newest != test_case.spelling && nodes > 1) {
    questions.FindLacking(newest, refusal);
  }
  if (!lacks_something()) questions.FindLackingFormula(refusal);
  if (!lacks_something() && HasControlFlow(test_case.graph)) questions.FindLackingIfPlain(refusal);
  if (!lacks_something() && nodes > 1) questions.FindLackingOfWholeGraph(refusal);
  if (lacks_something() || nodes == 0 || questions.LacksACopy() ||
      (runner.SendsUserFile(test_case.graph) && LacksOperatorOfUserFile(runner, test_case))) {
    refusal.kind = RunFailure::Kind::kUnsupported;
  }
}

// Our reader may have taken that operator apart, into nodes that the target has.
bool LacksOperatorOfUserFile(Runner& runner, const Case& test_case) {
  const std::optional<RunFailure> refusal = runner.RefusalOf(test_case, WithoutPasses(runner));
  return refusal && StatesALimit(*refusal);
}

bool IsFailedAssertion(const RunFailure& refusal) { return Says(refusal, kAssertionWords); }

}  // namespace lockstep

// A runtime's fault in a form that Lockstep reads and never writes is out of a campaign's reach. So
// each such form needs a reason, in the file of its format beside this one.
#include <gmock/gmock.h>
#include <onnx/defs/schema.h>
#include <onnx/shape_inference/implementation.h>

#include <regex>
#include <set>

#include "generators/cases/campaign_case.h"
#include "harness/formats/format.h"
#include "reference/converters/onnx/model.h"
#include "reference/evaluation/specialize.h"
#include "runtime_under_test/converters/mslite/operators.h"
#include "runtime_under_test/converters/onnx/call.h"
#include "runtime_under_test/converters/tflite/rules.h"
#include "specs/io/files.h"

namespace lockstep {
namespace {

// Such as "Resize", "Resize antialias", "Resize mode=cubic" and "Resize on i8".
using Forms = std::set<std::string>;

// Each kind of case is drawn by itself, since a default campaign would need far more of them.
struct Part {
  Origin origin;
  int64_t nodes;
  int64_t cases;
};
constexpr auto kParts = std::to_array<Part>({{Origin::kRandomGraph, 1, 60'000},
                                             {Origin::kRandomGraph, 10, 2000},
                                             {Origin::kBlock, 10, 3000},
                                             {Origin::kFormula, 10, 4000}});
constexpr int kNativeNodes = 60'000;
constexpr int kNewestWrittenOpset = 27;

void ForEachFileOfCampaign(const std::string& name,
                           const std::function<void(const WrittenModel&)>& visit) {
  const Format& format = FindFormat(name);
  CaseSettings settings = {.support = Support::Of(OpSet::All(), DTypesOf(format))};
  settings.dialects = [&](Spelling spelling) { return std::vector{format.dialect(spelling)}; };
  for (const auto& [origin, nodes, cases] : kParts) {
    settings.origin = origin;
    settings.nodes = nodes;
    for (int64_t index = 0; index < cases; ++index) {
      const Case test_case = CampaignCase(settings, index).test_case;
      WriteOptions options(test_case.spelling);
      options.exact_applied = false;
      try {
        visit(format.write(ModelOf(test_case), options));
      } catch (const ExportError&) {
        continue;
      }
    }
  }
  Random random(0, 0);
  for (int draws = 0; format.draw_native && draws < kNativeNodes; ++draws) {
    if (const std::optional<Case> native = format.draw_native({}, random))
      visit(format.write(native->graph, {}));
  }
}

// Each line is a regular expression, a tab and the reason. One that excuses nothing must go.
void ExpectReasons(const std::string& format, Forms read, const Forms& written) {
  std::erase_if(read, [&](const std::string& form) {
    const std::string op = form.substr(0, form.find(' '));
    return written.contains(form) || (form != op && !written.contains(op));
  });
  const std::string reasons = ReadTextFile(StrFormat("{}/{}.tsv", REASONS, format));
  for (const auto range : std::views::split(reasons, '\n')) {
    const std::string_view line(range);
    if (line.empty()) continue;
    const std::regex pattern(std::string(line.substr(0, line.find('\t'))));
    EXPECT_GT(
        std::erase_if(read, [&](const auto& form) { return std::regex_match(form, pattern); }), 0)
        << line;
  }
  EXPECT_TRUE(read.empty()) << StrFormat("read, and never written: {}", read);
}

Forms WrittenOperators(const std::string& format) {
  Forms written;
  ForEachFileOfCampaign(format,
                        [&](const WrittenModel& file) { written.insert_range(file.operators); });
  return written;
}

TEST(Unwritten, TfliteAndCircle) {
  Forms read;
  for (const auto code : runtime::tflite::wire::EnumValuesBuiltinOperator()) {
    if (runtime::tflite::FindRule(code)) read.insert(EnumNameBuiltinOperator(code));
  }
  Forms written = WrittenOperators("tflite");
  written.merge(WrittenOperators("circle"));
  ExpectReasons("tflite", read, written);
}

TEST(Unwritten, MindSporeLite) {
  Forms read;
  for (const auto tag : msl::EnumValuesOperator()) {
    if (runtime::mslite::FindMsl2Operator(std::to_underlying(tag)))
      read.insert(EnumNameOperator(tag));
  }
  ExpectReasons("mslite", read, WrittenOperators("mslite"));
}

// ONNX's schemas have these only in prose.
const std::multimap<std::string, std::string> kOnnxChoices = {
    {"auto_pad", "SAME_UPPER SAME_LOWER VALID"},
    {"Resize coordinate_transformation_mode",
     "pytorch_half_pixel half_pixel_symmetric align_corners asymmetric tf_crop_and_resize"},
    {"keep_aspect_ratio_policy", "not_larger not_smaller"},
    {"nearest_mode", "round_prefer_floor round_prefer_ceil floor ceil"},
    {"reduction", "add mul max min"},
    {"BitShift direction", "LEFT RIGHT"},
    {"GRU direction", "reverse bidirectional"},
    {"LSTM direction", "reverse bidirectional"},
    {"RNN direction", "reverse bidirectional"},
    {"Pad mode", "constant reflect edge wrap"},
    {"Resize mode", "nearest linear cubic"}};

Forms FormsOfOnnxReader() {
  Forms read;
  for (const auto& [view, row] : runtime::onnx_reader::AllOperators()) {
    const std::string name(view);
    read.insert(name);
    const onnx::OpSchema* schema = onnx::OpSchemaRegistry::Schema(name, kNewestWrittenOpset);
    if (schema == nullptr) continue;
    for (const auto& [attribute, unused] : schema->attributes()) {
      const std::string form = StrFormat("{} {}", name, attribute);
      read.insert(form);
      for (const auto& [key, choices] : kOnnxChoices) {
        if (key != attribute && key != form) continue;
        for (const auto choice : std::views::split(choices, ' '))
          read.insert(StrFormat("{}={}", form, std::string_view(choice)));
      }
    }
    if (schema->inputs().empty() || name == "Where" || name == "If" || name == "QuantizeLinear")
      continue;
    for (DType dtype : row->dtypes.Members()) {
      if (onnx_writer::OpsetHas(kNewestWrittenOpset, name, dtype))
        read.insert(StrFormat("{} on {}", name, dtype));
    }
  }
  return read;
}

// An attribute counts only with another value than its default.
void AddFormsOf(const onnx::GraphProto& graph, Forms& written) {
  std::map<std::string, int> types;
  for (const auto& weights : graph.initializer()) types[weights.name()] = weights.data_type();
  for (const auto* infos : {&graph.input(), &graph.value_info(), &graph.output()}) {
    for (const auto& info : *infos) types[info.name()] = info.type().tensor_type().elem_type();
  }
  for (const onnx::NodeProto& node : graph.node()) {
    const onnx::OpSchema* schema =
        onnx::OpSchemaRegistry::Schema(node.op_type(), kNewestWrittenOpset);
    if (schema == nullptr || !node.domain().empty()) continue;
    for (const onnx::AttributeProto& attribute : node.attribute()) {
      const std::string form = node.op_type() + " " + attribute.name();
      written.insert(form + "=" + attribute.s());
      const auto known = schema->attributes().find(attribute.name());
      if (known == schema->attributes().end() ||
          known->second.default_value.SerializeAsString() != attribute.SerializeAsString()) {
        written.insert(form);
      }
    }
    if (node.input_size() > 0 && types[node.input(0)] != 0) {
      const DType dtype = runtime::onnx_reader::ElementType(types[node.input(0)]);
      written.insert(StrFormat("{} on {}", node.op_type(), dtype));
    }
  }
}

TEST(Unwritten, Onnx) {
  Forms written;
  ForEachFileOfCampaign("onnx", [&](const WrittenModel& file) {
    written.insert_range(file.operators);
    onnx::ModelProto model;
    ASSERT_TRUE(model.ParseFromArray(file.bytes.data(), static_cast<int>(file.bytes.size())));
    onnx::shape_inference::InferShapes(model);
    AddFormsOf(model.graph(), written);
  });
  ExpectReasons("onnx", FormsOfOnnxReader(), written);
}

}  // namespace
}  // namespace lockstep

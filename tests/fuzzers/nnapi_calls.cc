#include "tests/fuzzers/nnapi_calls.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <sstream>
#include <vector>

#include "specs/schemas/nnapi.h"
#include "specs/types/error.h"

namespace lockstep::fuzzers {
namespace {

constexpr int kMostCalls = 512;

template <class T, auto kFree>
struct Freer {
  void operator()(T* handle) const { kFree(handle); }
};

template <class T, auto kFree>
using Owned = std::unique_ptr<T, Freer<T, kFree>>;

// A caller who passes anything at all, but never lies about the memory behind a pointer.
class Caller {
 public:
  int Call(const std::string& line) {
    words_ = std::istringstream(line);
    std::string name;
    words_ >> name;
    const auto call = calls_.find(name);
    return call == calls_.end() ? 0 : call->second();
  }

 private:
  template <class T = uint32_t>
  T Next() {
    int64_t number = 0;
    words_ >> number;
    return static_cast<T>(number);
  }

  template <class T>
  std::vector<T> List() {
    std::vector<T> items(Next() % 4096);
    for (T& item : items) item = std::bit_cast<T>(Next());
    return items;
  }

  // Exactly as long as it is said to be, and alive to the end.
  std::vector<uint8_t>& Buffer() {
    std::vector<uint8_t>& buffer = buffers_.emplace_back(Next() % (1 << 16));
    for (uint8_t& byte : buffer) byte = Next<uint8_t>();
    return buffer;
  }

  // Null for a negative code. It lasts until the next.
  const ANeuralNetworksOperandType* Type() {
    const auto code = Next<int32_t>();
    if (code < 0) return nullptr;
    dimensions_ = List<uint32_t>();
    type_ = {code, static_cast<uint32_t>(dimensions_.size()), dimensions_.data(),
             std::bit_cast<float>(Next()), Next<int32_t>()};
    return &type_;
  }

  // These read their arguments in braces, which fixes the order.
  template <class... Args>
  int With(auto function, auto& handle) {
    return std::apply(function, std::tuple{handle.get(), Next<Args>()...});
  }

  int SetBuffer(auto function) {
    const auto [index, type] = std::tuple{Next<int32_t>(), Type()};
    std::vector<uint8_t>& buffer = Buffer();
    return function(execution_.get(), index, type, buffer.data(), buffer.size());
  }

  int SetMemory(auto function) {
    return std::apply(function, std::tuple{execution_.get(), Next<int32_t>(), Type(), memory_.get(),
                                           Next<size_t>(), Next<size_t>()});
  }

  int AddRole(auto function) {
    return std::apply(function, std::tuple{description_.get(), compilation_.get(), Next(),
                                           std::bit_cast<float>(Next())});
  }

  int WithTwoLists(auto function) {
    const auto [inputs, outputs] = std::tuple{List<uint32_t>(), List<uint32_t>()};
    return function(inputs.size(), inputs.data(), outputs.size(), outputs.data());
  }

  int SetValue() {
    const auto index = Next<int32_t>();
    const std::vector<uint8_t>& value = Buffer();
    return ANeuralNetworksModel_setOperandValue(model_.get(), index, value.data(), value.size());
  }

  int SetChannelScales() {
    const auto [index, axis, scales] = std::tuple{Next<int32_t>(), Next(), List<float>()};
    const ANeuralNetworksSymmPerChannelQuantParams channels = {
        axis, static_cast<uint32_t>(scales.size()), scales.data()};
    return ANeuralNetworksModel_setOperandSymmPerChannelQuantParams(model_.get(), index, &channels);
  }

  int MapFile() {
    const auto protection = Next<int>();
    const std::vector<uint8_t>& contents = Buffer();
    const int file = memfd_create("fuzzer", 0);
    const ssize_t size = write(file, contents.data(), contents.size());
    other_memory_ = std::move(memory_);
    const int code =
        ANeuralNetworksMemory_createFromFd(size, protection, file, 0, std::out_ptr(memory_));
    close(file);
    return code;
  }

  int CompileForDevice() {
    ANeuralNetworksDevice* device = nullptr;
    ANeuralNetworks_getDevice(Next(), &device);
    return ANeuralNetworksCompilation_createForDevices(model_.get(), &device, 1,
                                                       std::out_ptr(compilation_));
  }

  int AskForSupport() {
    ANeuralNetworksDevice* device = nullptr;
    ANeuralNetworks_getDevice(0, &device);
    std::array<bool, kMostCalls> supported = {};
    return ANeuralNetworksModel_getSupportedOperationsForDevices(model_.get(), &device, 1,
                                                                 supported.data());
  }

  int AskForDimensions() {
    const auto index = Next<int32_t>();
    uint32_t rank = 0;
    ANeuralNetworksExecution_getOutputOperandRank(execution_.get(), index, &rank);
    std::vector<uint32_t> sizes(rank);
    return ANeuralNetworksExecution_getOutputOperandDimensions(execution_.get(), index,
                                                               sizes.data());
  }

  int StartAfterEvent() {
    const auto earlier = std::move(event_);
    const ANeuralNetworksEvent* events = earlier.get();
    return ANeuralNetworksExecution_startComputeWithDependencies(
        execution_.get(), &events, earlier ? 1 : 0, Next<uint64_t>(), std::out_ptr(event_));
  }

  static int Free(auto& handle) {
    handle.reset();
    return 0;
  }

  std::istringstream words_;
  std::list<std::vector<uint8_t>> buffers_;
  std::vector<uint32_t> dimensions_;
  ANeuralNetworksOperandType type_ = {};
  uint64_t duration_ = 0;
  Owned<ANeuralNetworksMemory, ANeuralNetworksMemory_free> memory_;
  Owned<ANeuralNetworksMemory, ANeuralNetworksMemory_free> other_memory_;
  Owned<ANeuralNetworksMemoryDesc, ANeuralNetworksMemoryDesc_free> description_;
  Owned<ANeuralNetworksModel, ANeuralNetworksModel_free> model_;
  Owned<ANeuralNetworksCompilation, ANeuralNetworksCompilation_free> compilation_;
  Owned<ANeuralNetworksBurst, ANeuralNetworksBurst_free> burst_;
  Owned<ANeuralNetworksExecution, ANeuralNetworksExecution_free> execution_;
  Owned<ANeuralNetworksEvent, ANeuralNetworksEvent_free> event_;

// In the statements, `f` is the library's function of that name.
#define CALL(name, ...) {#name, [this, f = ANeuralNetworks##name] { __VA_ARGS__; }}
  // clang-format off
  const std::map<std::string, std::function<int()>> calls_ = {
      CALL(Model_create, return f(std::out_ptr(model_))),
      CALL(Model_addOperand, return f(model_.get(), Type())),
      CALL(Model_setOperandValueFromMemory, return std::apply(f, std::tuple{model_.get(), Next<int32_t>(), memory_.get(), Next<size_t>(), Next<size_t>()})),
      CALL(Model_setOperandValueFromModel, return f(model_.get(), Next<int32_t>(), model_.get())),
      CALL(Model_addOperation, return WithTwoLists(std::bind_front(f, model_.get(), Next<int32_t>()))),
      CALL(Model_identifyInputsAndOutputs, return WithTwoLists(std::bind_front(f, model_.get()))),
      CALL(Model_relaxComputationFloat32toFloat16, return With<bool>(f, model_)),
      CALL(Model_finish, return With(f, model_)),
      CALL(Compilation_create, return f(model_.get(), std::out_ptr(compilation_))),
      CALL(Compilation_setPreference, return With<int32_t>(f, compilation_)),
      CALL(Compilation_setPriority, return With<int>(f, compilation_)),
      CALL(Compilation_setTimeout, return With<uint64_t>(f, compilation_)),
      CALL(Compilation_finish, return With(f, compilation_)),
      CALL(MemoryDesc_create, return f(std::out_ptr(description_))),
      CALL(MemoryDesc_addInputRole, return AddRole(f)),
      CALL(MemoryDesc_addOutputRole, return AddRole(f)),
      CALL(MemoryDesc_setDimensions, dimensions_ = List<uint32_t>(); return f(description_.get(), dimensions_.size(), dimensions_.data())),
      CALL(MemoryDesc_finish, return With(f, description_)),
      CALL(Memory_createFromDesc, other_memory_ = std::move(memory_); return f(description_.get(), std::out_ptr(memory_))),
      CALL(Memory_copy, return Next<bool>() ? f(memory_.get(), other_memory_.get()) : f(other_memory_.get(), memory_.get())),
      CALL(Burst_create, return f(compilation_.get(), std::out_ptr(burst_))),
      CALL(Execution_create, return f(compilation_.get(), std::out_ptr(execution_))),
      CALL(Execution_setInput, return SetBuffer(f)),
      CALL(Execution_setOutput, return SetBuffer(f)),
      CALL(Execution_setInputFromMemory, return SetMemory(f)),
      CALL(Execution_setOutputFromMemory, return SetMemory(f)),
      CALL(Execution_setReusable, return With<bool>(f, execution_)),
      CALL(Execution_setMeasureTiming, return With<bool>(f, execution_)),
      CALL(Execution_enableInputAndOutputPadding, return With<bool>(f, execution_)),
      CALL(Execution_setTimeout, return With<uint64_t>(f, execution_)),
      CALL(Execution_setLoopTimeout, return With<uint64_t>(f, execution_)),
      CALL(Execution_compute, return With(f, execution_)),
      CALL(Execution_burstCompute, return f(execution_.get(), burst_.get())),
      CALL(Execution_startCompute, return f(execution_.get(), std::out_ptr(event_))),
      CALL(Execution_getDuration, return f(execution_.get(), Next<int32_t>(), &duration_)),
      CALL(Event_wait, return With(f, event_)),
      {"Model_setOperandValue", [this] { return SetValue(); }},
      {"Model_setOperandSymmPerChannelQuantParams", [this] { return SetChannelScales(); }},
      {"Model_getSupportedOperationsForDevices", [this] { return AskForSupport(); }},
      {"Compilation_createForDevices", [this] { return CompileForDevice(); }},
      {"Memory_createFromFd", [this] { return MapFile(); }},
      {"Execution_getOutputOperandDimensions", [this] { return AskForDimensions(); }},
      {"Execution_startComputeWithDependencies", [this] { return StartAfterEvent(); }},
      {"Model_free", [this] { return Free(model_); }},
      {"Compilation_free", [this] { return Free(compilation_); }},
      {"Memory_free", [this] { return Free(memory_); }},
      {"Burst_free", [this] { return Free(burst_); }},
      {"Execution_free", [this] { return Free(execution_); }},
      {"Event_free", [this] { return Free(event_); }},
  };
  // clang-format on
#undef CALL
};

}  // namespace

void MakeNnapiCalls(std::string_view script) {
  Caller caller;
  std::string refusal;
  std::istringstream lines{std::string(script)};
  std::string line;
  for (int count = 0; count < kMostCalls && std::getline(lines, line); ++count) {
    const int code = caller.Call(line);
    if (code == 0 || !refusal.empty()) continue;
    refusal = StrFormat("{:.60} gave {}", line, nnapi::kResultNames.at(code));
  }
  if (!refusal.empty()) throw Error(refusal);
}

}  // namespace lockstep::fuzzers

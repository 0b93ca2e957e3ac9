// Our NNAPI library with several devices, as a phone has. This file replaces the calls that concern
// devices, and all others are found in the library that it links.
//
// The variable NNAPI_DEVICES says which are present. The NPU is faulty: it reads its inputs as
// zeros. A model that is compiled for no device in particular falls back to the CPU, and runs
// correctly.
#include <dlfcn.h>

#include <array>
#include <cstddef>
#include <cstdlib>
#include <string_view>
#include <utility>
#include <vector>

#include "specs/schemas/nnapi.h"

using lockstep::nnapi::DeviceType;
using lockstep::nnapi::ResultCode;

struct ANeuralNetworksDevice {
  const char* name;
  DeviceType type;
};

#define OURS(name) reinterpret_cast<decltype(&(name))>(dlsym(RTLD_NEXT, #name))

namespace {

auto all_devices = std::to_array<ANeuralNetworksDevice>({{"nnapi-reference", DeviceType::kCpu},
                                                         {"vendor-npu", DeviceType::kAccelerator},
                                                         {"vendor-gpu", DeviceType::kGpu}});

// Of the latest compilation. The client runs each before it makes the next.
bool is_on_npu = false;

std::vector<ANeuralNetworksDevice*> Present() {
  const char* names = std::getenv("NNAPI_DEVICES");
  std::vector<ANeuralNetworksDevice*> present;
  for (ANeuralNetworksDevice& device : all_devices) {
    if (names != nullptr && std::string_view(names).contains(device.name))
      present.push_back(&device);
  }
  return present;
}

}  // namespace

int ANeuralNetworks_getDeviceCount(uint32_t* num_devices) {
  *num_devices = Present().size();
  return 0;
}

int ANeuralNetworks_getDevice(uint32_t dev_index, ANeuralNetworksDevice** device) {
  *device = Present().at(dev_index);
  return 0;
}

int ANeuralNetworksDevice_getName(const ANeuralNetworksDevice* device, const char** name) {
  *name = device->name;
  return 0;
}

int ANeuralNetworksDevice_getVersion(const ANeuralNetworksDevice* /*device*/,
                                     const char** version) {
  *version = "7.1";
  return 0;
}

int ANeuralNetworksDevice_getType(const ANeuralNetworksDevice* device, int32_t* type) {
  *type = std::to_underlying(device->type);
  return 0;
}

int ANeuralNetworksCompilation_createForDevices(ANeuralNetworksModel* model,
                                                const ANeuralNetworksDevice* const* devices,
                                                uint32_t num_devices,
                                                ANeuralNetworksCompilation** compilation) {
  if (num_devices != 1) return std::to_underlying(ResultCode::kBadData);
  is_on_npu = devices[0]->type == DeviceType::kAccelerator;
  return ANeuralNetworksCompilation_create(model, compilation);
}

int ANeuralNetworksExecution_setInput(ANeuralNetworksExecution* execution, int32_t index,
                                      const ANeuralNetworksOperandType* type, const void* buffer,
                                      size_t length) {
  static const std::vector<std::byte> kZeros(size_t{1} << 20);
  if (is_on_npu && buffer && length <= kZeros.size()) buffer = kZeros.data();
  return OURS(ANeuralNetworksExecution_setInput)(execution, index, type, buffer, length);
}

#include "reference/converters/nnapi/device.h"

#include <algorithm>
#include <array>
#include <ranges>
#include <vector>

#include "specs/types/error.h"

namespace lockstep::nnapi::client {
namespace {

Device DeviceAt(const Library& library, uint32_t index) {
  ANeuralNetworksDevice* handle = nullptr;
  const char* name = nullptr;
  const char* version = nullptr;
  int32_t type = 0;
  NNAPI_CALL(library, ANeuralNetworks_getDevice, index, &handle);
  NNAPI_CALL(library, ANeuralNetworksDevice_getName, handle, &name);
  NNAPI_CALL(library, ANeuralNetworksDevice_getVersion, handle, &version);
  NNAPI_CALL(library, ANeuralNetworksDevice_getType, handle, &type);
  if (!handle || !name || !version)
    Fail("the library gives no handle, name or version for device {}", index);
  return {handle, name, version, static_cast<DeviceType>(type)};
}

std::vector<Device> DevicesOf(const Library& library) {
  uint32_t count = 0;
  NNAPI_CALL(library, ANeuralNetworks_getDeviceCount, &count);
  if (count == 0) Fail("the library has no device");
  std::vector<Device> devices;
  devices.reserve(count);
  for (uint32_t index = 0; index < count; ++index) devices.push_back(DeviceAt(library, index));
  return devices;
}

}  // namespace

std::string ToString(const Device& device) {
  // In the order of DeviceType.
  constexpr std::array kTypeNames = {"unknown type", "other type", "CPU", "GPU", "accelerator"};
  const auto type = static_cast<size_t>(device.type);
  return StrFormat("{} ({}, version {})", device.name,
                   kTypeNames[type < kTypeNames.size() ? type : 0], device.version);
}

Device ChooseDevice(const Library& library, const std::optional<std::string>& name) {
  if (!name && !library.Has("ANeuralNetworks_getDeviceCount")) return {};
  const std::vector<Device> devices = DevicesOf(library);
  const auto is_wanted = [&](const Device& device) {
    if (name) return device.name == *name;
    return devices.size() == 1 || device.type != DeviceType::kCpu;
  };
  if (std::ranges::count_if(devices, is_wanted) == 1)
    return *std::ranges::find_if(devices, is_wanted);

  const auto texts =
      devices | std::views::transform([](const Device& each) { return ToString(each); });
  if (name) Fail("the library has no one device named {:?}; its devices are {:n:s}", *name, texts);
  Fail("name the device to test as nnapi_device in a target file; the devices are {:n:s}", texts);
}

}  // namespace lockstep::nnapi::client

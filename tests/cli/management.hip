// Finds each HIP device in the driver's files, as RCCL does, and in the two management libraries by its PCI address.
#include <dlfcn.h>
#include <hip/hip_runtime.h>

#include <cstdio>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <map>
#include <string>

#define CHECK(condition) \
  if (!(condition)) std::printf("line %d: %s\n", __LINE__, #condition), std::exit(1)

enum { SUCCESS, INVALID_ARGUMENTS, NOT_SUPPORTED };
const std::string NODES = "/sys/class/kfd/kfd/topology/nodes/";

__global__ void nothing() {}

template <class... Arguments>
int call(const char* name, Arguments... arguments) {
  void* library = dlopen(*name == 'r' ? "librocm_smi64.so.7" : "libamd_smi.so", RTLD_NOW);
  return ((int (*)(Arguments...))dlsym(library, name))(arguments...);
}

std::map<std::string, uint64_t> properties(const std::string& folder) {
  std::map<std::string, uint64_t> found;
  std::ifstream file(folder + "/properties");
  for (std::string name; file >> name;) file >> found[name];
  return found;
}

uint64_t address_of(const hipDeviceProp_t& gpu) { return uint64_t(gpu.pciDomainID) << 32 | gpu.pciBusID << 8 | gpu.pciDeviceID << 3; }

std::string uuid_of(const hipDeviceProp_t& gpu) { return std::string(gpu.uuid.bytes, 16); }

// Returns the GPU's place among all of them.
uint32_t find_in_files(const hipDeviceProp_t& gpu, uint32_t count) {
  uint32_t node = 1;
  while (node < count && properties(NODES + std::to_string(node))["location_id"] != address_of(gpu)) node++;
  const std::string folder = NODES + std::to_string(node);
  auto found = properties(folder);
  CHECK(found.at("location_id") == address_of(gpu) && found.at("domain") == 0 && found.at("vendor_id") == 0x1002);
  CHECK(found.at("unique_id") == std::stoull(uuid_of(gpu), nullptr, 16) && found.at("wave_front_size") == gpu.warpSize);
  CHECK(found.at("simd_count") == 4 * gpu.multiProcessorCount && found.at("p2p_links_count") == count - 1);
  CHECK(properties(folder + "/mem_banks/0").at("size_in_bytes") == gpu.totalGlobalMem);
  CHECK(properties(folder + "/io_links/0").at("node_from") == node);

  char path[99], *device;
  std::sprintf(path, "/sys/class/pci_bus/0000:%02x/../../0000:%02x:00.0", gpu.pciBusID, gpu.pciBusID);
  CHECK(device = realpath(path, nullptr));
  // A device of the machine's own keeps its address.
  if (std::strncmp(device, "/sys/", 5)) {
    std::string vendor;
    std::ifstream(std::string("/sys/bus/pci/devices") + std::strrchr(path, '/') + "/vendor") >> vendor;
    CHECK(vendor == "0x1002");
  }
  return node - 1;
}

void find_in_rocm_smi(const hipDeviceProp_t& gpu, uint32_t index, uint32_t count) {
  uint64_t number;
  int link;
  const char* text;
  CHECK(!call("rsmi_dev_pci_id_get", index, &number) && number == address_of(gpu));
  CHECK(!call("rsmi_dev_memory_total_get", index, 0, &number) && number == gpu.totalGlobalMem);
  CHECK(!call("rsmi_topo_get_link_type", 0, index, &number, &link) && link == 1 && number);
  CHECK(!call("rsmi_topo_get_link_weight", 0, index, &number) && number);
  CHECK(call("rsmi_topo_get_link_weight", 0, count, &number) == INVALID_ARGUMENTS);
  CHECK(call("rsmi_dev_pci_id_get", count, &number) == INVALID_ARGUMENTS);
  CHECK(!call("rsmi_status_string", call("rsmi_dev_busy_percent_get", index, &number), &text) && std::strstr(text, "NOT_SUPPORTED"));
}

void find_in_amd_smi(const hipDeviceProp_t& gpu, void* socket) {
  void *listed, *found, *memory;
  uint32_t count = 1;
  CHECK(!call("amdsmi_get_processor_handles", socket, &count, &listed) && count == 1);
  CHECK(!call("amdsmi_get_processor_handle_from_bdf", address_of(gpu), &found) && found == listed);
  CHECK(call("amdsmi_get_processor_handle_from_bdf", address_of(gpu) + 1, &listed));

  // The offsets are those of amdsmi_asic_info_t in ROCm 7.
  alignas(8) char chip[896];
  CHECK(!call("amdsmi_get_gpu_asic_info", found, chip) && !std::strcmp(chip, gpu.name));
  CHECK(!strcasecmp(chip + 532, ("0x" + uuid_of(gpu)).c_str()));
  CHECK(*(uint64_t*)(chip + 800) == std::stoull(gpu.gcnArchName + 3, nullptr, 16));
  CHECK(call("amdsmi_get_gpu_asic_info", nullptr, chip) == INVALID_ARGUMENTS);
  CHECK(call("amdsmi_get_gpu_activity", found, chip) == NOT_SUPPORTED);

  uint32_t megabytes[4];
  CHECK(!hipMalloc(&memory, 5 << 20) && !call("amdsmi_get_gpu_vram_usage", found, megabytes));
  CHECK(megabytes[0] == gpu.totalGlobalMem >> 20 && megabytes[1] == 5);
}

int main() {
  // All this comes before HIP has started.
  void* sockets[64];
  uint32_t count, socket_count = 64;
  CHECK(!call("rsmi_init", 0ul) && !call("rsmi_num_monitor_devices", &count));
  CHECK(!call("amdsmi_init", 2ul) && !call("amdsmi_get_socket_handles", &socket_count, sockets) && socket_count == count);
  CHECK(std::distance(std::filesystem::directory_iterator(NODES), {}) == count + 1);
  CHECK(properties(NODES + "0").at("simd_count") == 0 && std::filesystem::exists(NODES + "0/name"));
  std::string name;
  std::ifstream(NODES + "1/name") >> name;

  int visible;
  CHECK(!hipGetDeviceCount(&visible));
  for (int ordinal = 0; ordinal < visible; ordinal++) {
    hipDeviceProp_t gpu;
    CHECK(!hipSetDevice(ordinal) && !hipGetDeviceProperties(&gpu, ordinal) && !name.compare(0, 9, gpu.gcnArchName, name.size()));
    const uint32_t index = find_in_files(gpu, count);
    find_in_rocm_smi(gpu, index, count);
    find_in_amd_smi(gpu, sockets[index]);
  }
  std::printf("%d of %u GPUs: %s, %lu\n", visible, count, name.c_str(), properties(NODES + "1").at("gfx_target_version"));
}

// Finds each HIP device in the management library by its PCI address, as rocblas-bench does.
#include <dlfcn.h>
#include <hip/hip_runtime.h>

#include <cstdio>

template <class... Arguments>
int call(const char* name, Arguments... arguments) {
  return ((int (*)(Arguments...))dlsym(dlopen("librocm_smi64.so.7", RTLD_NOW), name))(arguments...);
}

int main() {
  uint32_t count;
  if (call("rsmi_init", 0ul) || call("rsmi_num_monitor_devices", &count)) return 1;
  uint64_t id;
  for (uint32_t index = 0; index < count; index++) {
    hipDeviceProp_t gpu;
    if (hipGetDeviceProperties(&gpu, index) || call("rsmi_dev_pci_id_get", index, &id)) return 2;
    if (id != (uint64_t(gpu.pciDomainID) << 32 | gpu.pciBusID << 8 | gpu.pciDeviceID << 3)) return 3;
  }
  uint64_t hops, weight;
  int link;
  if (call("rsmi_topo_get_link_type", 0, count - 1, &hops, &link) || link != 1 || !hops) return 6;
  if (call("rsmi_topo_get_link_weight", 0, count - 1, &weight) || !weight) return 7;
  if (!call("rsmi_topo_get_link_weight", 0, count, &weight)) return 8;
  const char* text;
  if (!call("rsmi_dev_pci_id_get", count, &id)) return 4;
  if (call("rsmi_status_string", call("rsmi_dev_busy_percent_get", 0, &id), &text)) return 5;
  std::printf("%u GPUs\n%s\n", count, text);
}

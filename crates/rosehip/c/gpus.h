// What the stand-ins for AMD's management libraries know of the GPUs. `crates/hip/src/management.rs` is the other side.
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct Gpu {
  char name[64];
  uint64_t unique_id, memory_bytes, used_bytes;
  uint32_t pci_bus, pci_device_id, compute_units, graphics_version, node, driver_id;
};

// As with the driver, HIP_VISIBLE_DEVICES and its kin hide none of them.
uint32_t rosehip_gpu_count(void);
bool rosehip_describe_gpu(uint32_t slot, struct Gpu* gpu);

// Any two GPUs are joined by PCIe, through the host. RCCL plans its collectives by these figures.
enum { LINK_PCIE = 1, HOPS = 2, WEIGHT_OF_HOP = 20 };
enum { AMD = 0x1002, MEMORY_VRAM = 0, MEMORY_VISIBLE_VRAM = 1 };
#define VENDOR "Advanced Micro Devices Inc. [AMD/ATI]"
#define NO_SENSORS "rosehip's GPUs have no sensors or controls"

// The two libraries give these the same numbers.
typedef enum { SUCCESS, INVALID_ARGUMENTS, NOT_SUPPORTED } Status;

// Starts a function that describes a GPU, once `is_valid` holds for its other arguments.
#define DESCRIBE(slot, is_valid) \
  struct Gpu gpu;                \
  if (!(is_valid) || !rosehip_describe_gpu(slot, &gpu)) return INVALID_ARGUMENTS

static inline Status memory(uint32_t slot, int kind, uint64_t* bytes, bool is_used) {
  DESCRIBE(slot, bytes);
  if (kind != MEMORY_VRAM && kind != MEMORY_VISIBLE_VRAM) return NOT_SUPPORTED;
  *bytes = is_used ? gpu.used_bytes : gpu.memory_bytes;
  return SUCCESS;
}

static inline Status link_type(uint32_t from, uint32_t to, uint64_t* hops, int* type) {
  DESCRIBE(from, hops && type && to < rosehip_gpu_count());
  *hops = HOPS, *type = LINK_PCIE;
  return SUCCESS;
}

static inline Status link_weight(uint32_t from, uint32_t to, uint64_t* weight) {
  DESCRIBE(from, weight && to < rosehip_gpu_count());
  *weight = HOPS * WEIGHT_OF_HOP;
  return SUCCESS;
}

static inline Status peer_access(uint32_t from, uint32_t to, bool* is_accessible) {
  DESCRIBE(from, is_accessible && to < rosehip_gpu_count());
  *is_accessible = true;
  return SUCCESS;
}

// Programs match it with hipDeviceProp_t's pciBusID.
static inline Status pci_address(uint32_t slot, uint64_t* address) {
  DESCRIBE(slot, address);
  *address = gpu.pci_bus << 8;
  return SUCCESS;
}

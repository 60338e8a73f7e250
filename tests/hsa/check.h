// What the programs that call HSA share. A program exits with 1 at its first failed check.
#pragma once
#include <fcntl.h>
#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <vector>

#define CHECK(...) \
  ((__VA_ARGS__) ? (void)0 : (fprintf(stderr, "%s:%d: not %s\n", __FILE__, __LINE__, #__VA_ARGS__), _Exit(1)))
#define GIVES(status, ...) expect(status, __VA_ARGS__, #__VA_ARGS__, __FILE__, __LINE__)
#define OK(...) GIVES(HSA_STATUS_SUCCESS, __VA_ARGS__)
#define FAILS(error, ...) GIVES(HSA_STATUS_ERROR_##error, __VA_ARGS__)
// Makes a call whose last argument is its result, and gives that.
#define ASK(type, function, ...) [&] { type got_{}; OK(function(__VA_ARGS__, &got_)); return got_; }()
// Gives the handles that a function shows to its callback.
#define ALL(type, function, ...) [&] { \
  std::vector<type> all_; \
  OK(function(__VA_ARGS__ __VA_OPT__(,) [](type one, void* all) { \
    return ((std::vector<type>*)all)->push_back(one), HSA_STATUS_SUCCESS; }, &all_)); \
  return all_; }()

inline void expect(int wanted, int found, const char* call, const char* file, int line) {
  if (found == wanted) return;
  fprintf(stderr, "%s:%d: %s gave %#x, not %#x\n", file, line, call, found, wanted);
  _Exit(1);
}

inline hsa_agent_t cpu, gpu;

inline void start() {
  OK(hsa_init());
  auto agents = ALL(hsa_agent_t, hsa_iterate_agents);
  cpu = agents[0], gpu = agents.back();
}

inline hsa_amd_memory_pool_t pool_of(hsa_agent_t agent) {
  return ALL(hsa_amd_memory_pool_t, hsa_amd_agent_iterate_memory_pools, agent)[0];
}

inline int* allocate(hsa_agent_t agent, size_t bytes = 4096) {
  void* memory = ASK(void*, hsa_amd_memory_pool_allocate, pool_of(agent), bytes, 0);
  OK(hsa_amd_agents_allow_access(1, &gpu, nullptr, memory));
  OK(hsa_amd_memory_fill(memory, 0, bytes / 4));
  return (int*)memory;
}

inline hsa_signal_t signal_at(long value) { return ASK(hsa_signal_t, hsa_signal_create, value, 0, nullptr); }

inline long wait(hsa_signal_t signal, long value = 0, uint64_t ticks = UINT64_MAX) {
  return hsa_signal_wait_scacquire(signal, HSA_SIGNAL_CONDITION_EQ, value, ticks, HSA_WAIT_STATE_ACTIVE);
}

using ErrorCallback = void (*)(hsa_status_t, hsa_queue_t*, void*);

inline hsa_queue_t* new_queue(ErrorCallback callback = nullptr) {
  return ASK(hsa_queue_t*, hsa_queue_create, gpu, 64, HSA_QUEUE_TYPE_MULTI, callback, nullptr, 0, 0);
}

inline hsa_executable_t load(const char* path) {
  auto reader = ASK(hsa_code_object_reader_t, hsa_code_object_reader_create_from_file, open(path, O_RDONLY));
  auto executable = ASK(hsa_executable_t, hsa_executable_create_alt, HSA_PROFILE_BASE,
                        HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT, "");
  OK(hsa_executable_load_agent_code_object(executable, gpu, reader, "", nullptr));
  OK(hsa_executable_freeze(executable, ""));
  OK(hsa_code_object_reader_destroy(reader));
  return executable;
}

inline uint64_t address_of(hsa_executable_t executable, const char* name,
                           hsa_executable_symbol_info_t kind = HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT) {
  auto symbol = ASK(hsa_executable_symbol_t, hsa_executable_get_symbol_by_name, executable, name, &gpu);
  return ASK(uint64_t, hsa_executable_symbol_get_info, symbol, kind);
}

// Every kernel in kernels.cl takes a pointer and a number.
inline hsa_kernel_dispatch_packet_t dispatch(uint64_t kernel, void* pointer, int number, hsa_signal_t done = {},
                                             uint32_t threads = 1) {
  int* arguments = allocate(cpu);
  memcpy(arguments, &pointer, 8);
  arguments[2] = number;
  return {HSA_PACKET_TYPE_KERNEL_DISPATCH, 1, 64, 1, 1, 0, threads, 1, 1, 0, 0, kernel, arguments, 0, done};
}

template <class Packet> void submit(hsa_queue_t* queue, Packet packet) {
  static_assert(sizeof packet == 64);
  uint64_t index = hsa_queue_add_write_index_relaxed(queue, 1);
  while (index - hsa_queue_load_read_index_scacquire(queue) >= queue->size) usleep(100);
  auto slot = (uint32_t*)queue->base_address + index % queue->size * 16;
  uint32_t words[16];
  memcpy(words, &packet, 64);
  memcpy(slot + 1, words + 1, 60);
  __atomic_store_n(slot, words[0], __ATOMIC_RELEASE);
  hsa_signal_store_screlease(queue->doorbell_signal, index);
}

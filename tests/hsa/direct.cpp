// direct CASE CODE-OBJECT: calls HSA as a runtime would.
#include <hsa/hsa_ext_image.h>
#include <hsa/hsa_ven_amd_loader.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <map>
#include <thread>

#include "check.h"

static hsa_executable_t code;

static uint64_t kernel(const std::string& name) { return address_of(code, (name + ".kd").c_str()); }

static hsa_barrier_and_packet_t barrier(uint16_t kind, hsa_signal_t first, hsa_signal_t second, hsa_signal_t done) {
  return {kind, 0, 0, {first, {}, second}, 0, done};
}

static hsa_amd_pointer_info_t info_of(void* pointer) {
  hsa_amd_pointer_info_t info{sizeof info};
  OK(hsa_amd_pointer_info(pointer, &info, nullptr, nullptr, nullptr));
  return info;
}

// Runs `scale` over the memory, and says whether a copy of it then holds the results.
static bool is_usable(int* memory) {
  auto done = signal_at(1);
  submit(new_queue(), dispatch(kernel("scale"), memory, 3, done, 100));
  wait(done);
  int copy[101];
  OK(hsa_memory_copy(copy, memory, sizeof copy));
  return copy[0] == 5 && copy[99] == 302 && copy[100] == 0;
}

static void agents() {
  for (auto agent : ALL(hsa_agent_t, hsa_iterate_agents)) {
    if (ASK(hsa_device_type_t, hsa_agent_get_info, agent, HSA_AGENT_INFO_DEVICE) != HSA_DEVICE_TYPE_GPU) continue;
    for (auto isa : ALL(hsa_isa_t, hsa_agent_iterate_isas, agent)) {
      char name[100];
      OK(hsa_isa_get_info_alt(isa, HSA_ISA_INFO_NAME, name));
      CHECK(ASK(hsa_isa_t, hsa_isa_from_name, name).handle == isa.handle);
      printf("%s wave%d\n", name, ASK(int, hsa_agent_get_info, agent, HSA_AGENT_INFO_WAVEFRONT_SIZE));
    }
  }
}

static void packets() {
  CHECK(is_usable(allocate(gpu)) && is_usable(allocate(cpu)));

  // The ring wraps several times.
  int* number = allocate(cpu);
  auto queue = new_queue(), other = new_queue();
  auto done = signal_at(200);
  auto packet = dispatch(kernel("append"), number, 0, done);
  for (int i = 0; i < 200; i++) submit(queue, packet);
  CHECK(wait(done) == 0 && hsa_queue_load_read_index_scacquire(queue) == 200);

  // One barrier needs both signals, and the other either.
  auto by_host = signal_at(1), by_queue = signal_at(1), never = signal_at(1), both = signal_at(1);
  submit(queue, barrier(HSA_PACKET_TYPE_BARRIER_AND, by_host, by_queue, {}));
  submit(queue, dispatch(kernel("append"), number, 2, both));
  submit(other, dispatch(kernel("append"), number, 1, by_queue));
  CHECK(wait(by_queue) == 0 && wait(both, 0, 10000000) == 1 && *number == 1);
  hsa_signal_store_screlease(done, 1);
  submit(other, barrier(HSA_PACKET_TYPE_BARRIER_OR, never, both, done));
  hsa_signal_subtract_screlease(by_host, 1);
  CHECK(wait(done) == 0 && *number == 12);

  // A kernel opens a barrier without telling the host.
  hsa_signal_store_screlease(done, 1);
  submit(queue, barrier(HSA_PACKET_TYPE_BARRIER_AND, never, {}, done));
  submit(other, dispatch(kernel("set_signal"), (void*)never.handle, 0));
  CHECK(wait(done) == 0);

  // GCC's kernels write their output just behind their arguments.
  auto printing = dispatch(kernel("append"), nullptr, 4, done);
  int* output = *(int**)printing.kernarg_address = (int*)printing.kernarg_address + 14;
  hsa_signal_store_screlease(done, 1);
  submit(queue, printing);
  CHECK(wait(done) == 0 && *output == 4);

  OK(hsa_amd_profiling_set_profiler_enabled(queue, 1));
  auto now = [] { return ASK(uint64_t, hsa_system_get_info, HSA_SYSTEM_INFO_TIMESTAMP); };
  uint64_t before = now();
  hsa_signal_store_screlease(done, 1);
  submit(queue, packet);
  wait(done);
  auto times = ASK(hsa_amd_profiling_dispatch_time_t, hsa_amd_profiling_get_dispatch_time, gpu, done);
  CHECK(before <= times.start && times.start <= times.end && times.end <= now());
}

static void signals() {
  auto signal = signal_at(6), other = signal_at(1);
  hsa_signal_add_relaxed(signal, 1), hsa_signal_and_relaxed(signal, 5), hsa_signal_xor_relaxed(signal, 9);
  CHECK(hsa_signal_cas_relaxed(signal, 0, 1) == 12 && hsa_signal_exchange_relaxed(signal, 3) == 12);
  CHECK(wait(signal, 0, 1000) == 3);

  // The handler asks to be called again until it has seen 0.
  OK(hsa_amd_signal_async_handler(signal, HSA_SIGNAL_CONDITION_LT, 3, [](long value, void* other) {
    if (value == 0) hsa_signal_store_screlease(*(hsa_signal_t*)other, 7);
    return value != 0;
  }, &other));
  std::thread changer([&] { for (int i = 0; i < 3; i++) hsa_signal_subtract_screlease(signal, 1); });
  hsa_signal_t both[] = {signal, other};
  hsa_signal_condition_t conditions[] = {HSA_SIGNAL_CONDITION_GTE, HSA_SIGNAL_CONDITION_NE};
  long values[] = {4, 1}, seen;
  CHECK(hsa_amd_signal_wait_any(2, both, conditions, values, UINT64_MAX, HSA_WAIT_STATE_BLOCKED, &seen) == 1);
  CHECK(seen == 7);
  changer.join();
}

static void memory() {
  int *device = allocate(gpu), *host = allocate(cpu), plain[1024] = {};
  CHECK(info_of(device + 5).agentBaseAddress == device && info_of(device).agentOwner.handle == gpu.handle);
  CHECK(info_of(host).sizeInBytes == 4096 && info_of(plain).type == HSA_EXT_POINTER_TYPE_UNKNOWN);

  auto filled = signal_at(1), copied = signal_at(1), done = signal_at(1);
  OK(hsa_amd_memory_async_copy(host, cpu, device, gpu, 4096, 1, &copied, done));
  OK(hsa_amd_memory_async_copy(device, gpu, plain, cpu, 4096, 1, &filled, copied));
  plain[1023] = 77;
  hsa_signal_store_screlease(filled, 0);
  CHECK(wait(done) == 0 && host[1023] == 77);
  FAILS(INVALID_ARGUMENT, hsa_memory_copy(host, device + 1, 4096));

  // The second lock overlaps the first, and outlives it.
  ASK(void*, hsa_amd_memory_lock, plain, 200, nullptr, 0);
  void* locked = ASK(void*, hsa_amd_memory_lock, plain + 10, 2000, nullptr, 0);
  OK(hsa_amd_memory_unlock(plain));
  CHECK(info_of(plain + 20).type == HSA_EXT_POINTER_TYPE_LOCKED && is_usable((int*)locked));
  OK(hsa_amd_memory_unlock(plain + 10));
  CHECK(info_of(plain + 20).type == HSA_EXT_POINTER_TYPE_UNKNOWN);
}

static void virtual_memory() {
  size_t size = ASK(size_t, hsa_amd_memory_pool_get_info, pool_of(gpu), HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_REC_GRANULE);
  void* address;
  OK(hsa_amd_vmem_address_reserve(&address, size, 0, 0));
  auto handle = ASK(hsa_amd_vmem_alloc_handle_t, hsa_amd_vmem_handle_create, pool_of(gpu), size, MEMORY_TYPE_NONE, 0);
  OK(hsa_amd_vmem_map(address, size, 0, handle, 0));
  hsa_amd_memory_access_desc_t access{HSA_ACCESS_PERMISSION_RW, gpu};
  OK(hsa_amd_vmem_set_access(address, size, &access, 1));
  OK(hsa_amd_memory_fill(address, 0, 1024));
  CHECK(is_usable((int*)address));
  FAILS(RESOURCE_FREE, hsa_amd_vmem_address_free(address, size));
  OK(hsa_amd_vmem_unmap(address, size));
  OK(hsa_amd_vmem_handle_release(handle));
  OK(hsa_amd_vmem_address_free(address, size));
}

static void shared_virtual_memory() {
  int* pages = (int*)memset(aligned_alloc(4096, 8192), 0, 8192);
  hsa_amd_svm_attribute_pair_t access{HSA_AMD_SVM_ATTRIB_AGENT_ACCESSIBLE, gpu.handle};
  OK(hsa_amd_svm_attributes_set(pages, 4096, &access, 1));
  CHECK(is_usable(pages));
  hsa_amd_svm_attribute_pair_t question{HSA_AMD_SVM_ATTRIB_ACCESS_QUERY, gpu.handle};
  OK(hsa_amd_svm_attributes_get(pages, 8192, &question, 1));
  CHECK(question.attribute == HSA_AMD_SVM_ATTRIB_AGENT_NO_ACCESS);
  for (int* pooled : {allocate(cpu), allocate(gpu)}) {
    question = {HSA_AMD_SVM_ATTRIB_READ_MOSTLY, 0};
    CHECK(hsa_amd_svm_attributes_get(pooled, 4, &question, 1) == HSA_STATUS_ERROR);
    OK(hsa_amd_svm_attributes_get(pooled, 4, nullptr, 0));
  }
}

// The child fills the parent's memory, and tells it so through the parent's signal.
static void between_processes(const char* path) {
  struct { hsa_amd_ipc_memory_t memory; hsa_amd_ipc_signal_t signal; } handles;
  int ends[2];
  CHECK(pipe(ends) == 0);
  bool is_child = fork() == 0;
  start();
  if (is_child) {
    CHECK(read(ends[0], &handles, sizeof handles) == sizeof handles);
    code = load(path);
    CHECK(is_usable((int*)ASK(void*, hsa_amd_ipc_memory_attach, &handles.memory, 4096, 1, &gpu)));
    hsa_signal_store_screlease(ASK(hsa_signal_t, hsa_amd_ipc_signal_attach, &handles.signal), 0);
    return;
  }
  int *memory = allocate(gpu), last, status;
  auto done = ASK(hsa_signal_t, hsa_amd_signal_create, 1, 0, nullptr, HSA_AMD_SIGNAL_IPC);
  OK(hsa_amd_ipc_memory_create(memory, 4096, &handles.memory));
  OK(hsa_amd_ipc_signal_create(done, &handles.signal));
  CHECK(write(ends[1], &handles, sizeof handles) == sizeof handles && wait(done) == 0);
  OK(hsa_memory_copy(&last, memory + 99, 4));
  CHECK(last == 302 && ::wait(&status) > 0 && status == 0);
}

static void executables() {
  auto counter = (int*)address_of(code, "counter", HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_ADDRESS);
  int value = 6;
  OK(hsa_memory_copy(counter, &value, 4));
  int* result = allocate(cpu);
  auto done = signal_at(1);
  submit(new_queue(), dispatch(kernel("scale"), result, 1, done));
  CHECK(wait(done) == 0 && *result == 6);

  hsa_ven_amd_loader_1_03_pfn_t loader;
  OK(hsa_system_get_major_extension_table(HSA_EXTENSION_AMD_LOADER, 1, sizeof loader, &loader));
  CHECK(ASK(hsa_executable_t, loader.hsa_ven_amd_loader_query_executable, counter).handle == code.handle);
  hsa_executable_symbol_t symbol;
  FAILS(INVALID_SYMBOL_NAME, hsa_executable_get_symbol_by_name(code, "missing", &gpu, &symbol));
  FAILS(FROZEN_EXECUTABLE, hsa_executable_freeze(code, ""));

  auto reader = ASK(hsa_code_object_reader_t, hsa_code_object_reader_create_from_memory, "\177ELF and no more", 16);
  auto empty = ASK(hsa_executable_t, hsa_executable_create_alt, HSA_PROFILE_BASE, HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT, "");
  FAILS(INVALID_CODE_OBJECT, hsa_executable_load_agent_code_object(empty, gpu, reader, "", nullptr));
}

static void bad_handles() {
  auto signal = signal_at(0);
  auto queue = new_queue();
  int* memory = allocate(gpu);
  auto symbol = ASK(hsa_executable_symbol_t, hsa_executable_get_symbol_by_name, code, "counter", &gpu);
  OK(hsa_signal_destroy(signal));
  OK(hsa_queue_destroy(queue));
  OK(hsa_amd_memory_pool_free(memory));
  OK(hsa_executable_destroy(code));
  uint64_t answer[16];
  FAILS(INVALID_SIGNAL, hsa_signal_destroy(signal));
  FAILS(INVALID_QUEUE, hsa_queue_destroy(queue));
  FAILS(INVALID_ALLOCATION, hsa_amd_memory_pool_free(memory));
  FAILS(INVALID_EXECUTABLE, hsa_executable_destroy(code));
  FAILS(INVALID_EXECUTABLE_SYMBOL, hsa_executable_symbol_get_info(symbol, HSA_EXECUTABLE_SYMBOL_INFO_TYPE, answer));
  for (uint64_t invented : {8ul, gpu.handle + 1, 0x7000deadbeeful, ~0ul}) {
    FAILS(INVALID_AGENT, hsa_agent_get_info({invented}, HSA_AGENT_INFO_NAME, answer));
    FAILS(INVALID_ISA, hsa_isa_get_info_alt({invented}, HSA_ISA_INFO_NAME, answer));
    FAILS(INVALID_REGION, hsa_region_get_info({invented}, HSA_REGION_INFO_SIZE, answer));
    FAILS(INVALID_MEMORY_POOL, hsa_amd_memory_pool_allocate({invented}, 4, 0, (void**)answer));
    FAILS(INVALID_SIGNAL, hsa_signal_destroy({invented}));
    FAILS(INVALID_QUEUE, hsa_queue_inactivate((hsa_queue_t*)invented));
    FAILS(INVALID_EXECUTABLE, hsa_executable_freeze({invented}, ""));
    FAILS(INVALID_CODE_OBJECT_READER, hsa_code_object_reader_destroy({invented}));
    FAILS(INVALID_ALLOCATION, hsa_amd_vmem_handle_release({invented}));
    FAILS(INVALID_ARGUMENT, hsa_ext_image_destroy(gpu, {invented}));
    hsa_signal_store_relaxed({invented}, 1);
  }
  FAILS(INVALID_ARGUMENT, hsa_agent_get_info(gpu, HSA_AGENT_INFO_NAME, nullptr));
  FAILS(INVALID_ARGUMENT, hsa_agent_get_info(gpu, (hsa_agent_info_t)999, answer));
  FAILS(INVALID_ALLOCATION, hsa_amd_memory_pool_allocate(pool_of(gpu), ~0ul, 0, (void**)answer));

  // The last shut-down ends every handle.
  signal = signal_at(0);
  OK(hsa_shut_down());
  FAILS(NOT_INITIALIZED, hsa_signal_destroy(signal));
  start();
  FAILS(INVALID_SIGNAL, hsa_signal_destroy(signal));
}

static hsa_signal_t told;

// Each packet gets a queue of its own, and must reach both callbacks and leave its signal alone.
static void bad_packets() {
  static int status, event;
  static uint64_t address;
  OK(hsa_amd_register_system_event_handler([](const hsa_amd_event_t* what, void*) {
    event = what->event_type, address = what->memory_fault.virtual_address;
    return HSA_STATUS_SUCCESS;
  }, nullptr));
  auto done = signal_at(1);
  auto good = dispatch(kernel("append"), allocate(gpu), 1, done);
  auto refused = [&](auto packet) {
    told = signal_at(1), event = -1;
    auto queue = new_queue([](hsa_status_t why, hsa_queue_t*, void*) { status = why, hsa_signal_store_screlease(told, 0); });
    submit(queue, packet);
    CHECK(wait(told) == 0 && event >= 0 && hsa_signal_load_scacquire(done) == 1);
    OK(hsa_queue_destroy(queue));
    return status;
  };
#define WITH(change) [&] { auto packet = good; packet.change; return refused(packet); }()
  FAILS(INVALID_PACKET_FORMAT, WITH(header = 77));
  FAILS(INCOMPATIBLE_ARGUMENTS, WITH(setup = 0));
  FAILS(INCOMPATIBLE_ARGUMENTS, WITH(workgroup_size_x = 0));
  FAILS(INVALID_CODE_OBJECT, WITH(kernel_object = 64));
  FAILS(INVALID_CODE_OBJECT, WITH(kernel_object += 4));
  FAILS(INVALID_ALLOCATION, WITH(group_segment_size = ~0u));
  FAILS(INVALID_SIGNAL, WITH(completion_signal.handle = 8));
  FAILS(INVALID_SIGNAL, refused(barrier(HSA_PACKET_TYPE_BARRIER_AND, {8}, {}, done)));
  FAILS(EXCEPTION, WITH(kernel_object = kernel("trap")));
  FAILS(INCOMPATIBLE_ARGUMENTS, WITH(kernarg_address = (void*)64));
  FAILS(MEMORY_FAULT, refused(dispatch(kernel("append"), (void*)0x1000, 1, done)));
  CHECK(event == HSA_AMD_GPU_MEMORY_FAULT_EVENT && address == 0x1000);
  CHECK(is_usable(allocate(gpu)));
}

static void unheard_fault() {
  auto done = signal_at(1);
  submit(new_queue(), dispatch(kernel("append"), nullptr, 1, done));
  wait(done);
}

// As GCC's runtime does, the callback waits for more work.
static void stubborn_callback() {
  told = signal_at(1);
  static auto packet = dispatch(kernel("append"), nullptr, 1, told);
  auto queue = new_queue([](hsa_status_t, hsa_queue_t* queue, void*) {
    submit(queue, packet);
    wait(told);
  });
  submit(queue, packet);
  wait(told);
}

// A thread that spins or polls would use the CPU or be switched to all the while, however busy the machine is.
static void idle() {
  CHECK(is_usable(allocate(gpu)));
  auto never = signal_at(1);
  submit(new_queue(), barrier(HSA_PACKET_TYPE_BARRIER_AND, never, {}, {}));
  OK(hsa_amd_signal_async_handler(never, HSA_SIGNAL_CONDITION_EQ, 0, [](long, void*) { return false; }, nullptr));
  rusage before, after;
  getrusage(RUSAGE_SELF, &before);
  CHECK(wait(never, 0, ASK(uint64_t, hsa_system_get_info, HSA_SYSTEM_INFO_TIMESTAMP_FREQUENCY)) == 1);
  getrusage(RUSAGE_SELF, &after);
  auto used = [](rusage& it) {
    return it.ru_utime.tv_sec + it.ru_stime.tv_sec + (it.ru_utime.tv_usec + it.ru_stime.tv_usec) * 1e-6;
  };
  CHECK(after.ru_nvcsw - before.ru_nvcsw < 300 && used(after) - used(before) < 0.2);
}

// The program exits without a call to HSA, while a slow handler is due.
static void late_handler() {
  auto done = signal_at(1);
  OK(hsa_amd_signal_async_handler(done, HSA_SIGNAL_CONDITION_EQ, 0, [](long, void*) {
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    puts("handler");
    return false;
  }, nullptr));
  submit(new_queue(), dispatch(kernel("append"), allocate(gpu), 1, done));
  CHECK(wait(done) == 0);
  exit(0);
}

int main(int, char** words) {
  if (!strcmp(words[1], "late-handler")) atexit([] { puts("destructor"); });
  const std::map<std::string, void (*)()> cases = {
      {"agents", agents}, {"packets", packets}, {"signals", signals}, {"memory", memory},
      {"virtual-memory", virtual_memory}, {"svm", shared_virtual_memory}, {"executables", executables},
      {"bad-handles", bad_handles}, {"bad-packets", bad_packets}, {"unheard-fault", unheard_fault},
      {"stubborn-callback", stubborn_callback}, {"idle", idle}, {"late-handler", late_handler}};
  if (!strcmp(words[1], "ipc")) {
    between_processes(words[2]);
  } else {
    start();
    code = load(words[2]);
    cases.at(words[1])();
  }
  OK(hsa_shut_down());
}

// Usage: lifetime PLUGIN [endless]. HIP before and after main, in a library that is closed, and beside signal handlers.
#include <dlfcn.h>
#include <signal.h>

#include "check.h"

struct Global {
  int* word = on_device(Ints{1});
  ~Global() {
    if (!word) return;
    printf("destructor sees %d\n", fetch(word, 1)[0]);
    OK(hipFree(word));
  }
} global;

volatile sig_atomic_t signals;

int main(int count, char** arguments) {
  signal(SIGSEGV, [](int) { signals++; });
  for (int round = 0; round < 2; round++) {
    Gate gate(nullptr);
    void* plugin = dlopen(arguments[1], RTLD_NOW);
    CHECK(plugin);
    for (int call = 0; call < 2; call++) ((void (*)(int*))dlsym(plugin, "launch"))(global.word);
    CHECK(!dlclose(plugin) && !dlopen(arguments[1], RTLD_NOW | RTLD_NOLOAD));
    gate.open();
  }
  CHECK(fetch(global.word, 1)[0] == 11212);
  raise(SIGSEGV);
  CHECK(signals == 1);
  append<<<1, 1>>>(global.word, 3);
  if (count > 2) {
    Gate never_opened(nullptr);
    global.word = nullptr;  // or its destructor would wait for ever, as on a real GPU
  }
  return 5;
}

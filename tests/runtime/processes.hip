// Forks before the first HIP call and shares memory and an event with the child; then forks after it.
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

struct Handles {
  hipIpcMemHandle_t memory;
  hipIpcEventHandle_t event;
};

void expect_success(pid_t child) {
  int status;
  CHECK(waitpid(child, &status, 0) == child && status == 0);
}

int main() {
  int down[2], up[2];
  Handles handles;
  char waiting = 1;
  CHECK(!pipe(down) && !pipe(up));
  const pid_t child = fork();
  if (child == 0) {
    CHECK(read(down[0], &handles, sizeof handles) == sizeof handles);
    int* word = (int*)GET(void*, hipIpcOpenMemHandle, handles.memory, hipIpcMemLazyEnablePeerAccess);
    hipEvent_t event = GET(hipEvent_t, hipIpcOpenEventHandle, handles.event);
    FAILS(hipErrorNotReady, hipEventQuery(event));
    OK(hipStreamWaitEvent(nullptr, event));
    append<<<1, 1>>>(word, 3);
    CHECK(write(up[1], &waiting, 1) == 1);
    OK(hipIpcCloseMemHandle(word));
    INVALID(hipIpcCloseMemHandle(word));
    return 0;
  }
  close(up[1]);
  int* words = on_device(Ints{9, 1});
  hipEvent_t event = GET(hipEvent_t, hipEventCreateWithFlags, hipEventInterprocess | hipEventDisableTiming);
  handles = {GET(hipIpcMemHandle_t, hipIpcGetMemHandle, words + 1), GET(hipIpcEventHandle_t, hipIpcGetEventHandle, event)};
  void* refused;
  FAILS(hipErrorInvalidContext, hipIpcOpenMemHandle(&refused, handles.memory, hipIpcMemLazyEnablePeerAccess));
  INVALID(hipIpcOpenMemHandle(&refused, {}, hipIpcMemLazyEnablePeerAccess));
  Gate gate(nullptr);
  append<<<1, 1>>>(words + 1, 2);
  OK(hipEventRecord(event));
  CHECK(write(down[1], &handles, sizeof handles) == sizeof handles && read(up[0], &waiting, 1) == 1);
  gate.open();
  expect_success(child);
  CHECK(fetch(words, 2) == Ints{9, 123});

  const pid_t late = fork();
  if (late == 0) return FAILS(hipErrorNotInitialized, hipMalloc(&refused, 1)), 0;
  expect_success(late);
}

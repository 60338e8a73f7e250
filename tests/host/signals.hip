// The program's own use of signals goes on as if rosehip had no handler and no threads.
#include <dirent.h>
#include <setjmp.h>

#include <atomic>
#include <fstream>

#include "host.h"

int* forbidden = pages(PAGE, PROT_NONE);

// A bad copy, which also puts rosehip's handler in front.
void bad_copy() {
  static int* const source = pinned();
  INVALID(hipMemcpy(forbidden, source, 4, hipMemcpyDeviceToHost));
}

void crash() { *static_cast<volatile int*>(forbidden) = 1; }
void say(const char* words) { CHECK(write(1, words, strlen(words)) > 0); }

using Handler = void (*)(int, siginfo_t*, void*);

struct sigaction install(Handler handler, int flags = 0, int also_blocked = SIGUSR1) {
  struct sigaction action = {}, old;
  action.sa_sigaction = handler;
  action.sa_flags = SA_SIGINFO | flags;
  sigaddset(&action.sa_mask, also_blocked);
  CHECK(sigaction(SIGSEGV, &action, &old) == 0);
  return old;
}

std::atomic<int> mended;

void mend(int, siginfo_t* info, void*) {
  const sigset_t mask = blocked_signals();
  CHECK(info->si_addr != forbidden && sigismember(&mask, SIGSEGV) && sigismember(&mask, SIGUSR1));
  CHECK(mprotect(info->si_addr, PAGE, PROT_READ | PROT_WRITE) == 0);
  mended++;
}

// Many threads fault by design, as a JVM's do, while kernels and copies fault too.
void threads() {
  install(mend);
  OK(hipHostRegister(forbidden, PAGE, 0));
  std::vector<std::thread> threads;
  for (int thread = 0; thread < 8; thread++) {
    threads.emplace_back([page = pages(PAGE, PROT_NONE)] {
      for (int round = 0; round < 2000; round++) {
        *static_cast<volatile int*>(page) = round;
        mprotect(page, PAGE, PROT_NONE);
      }
    });
  }
  do {
    bad_copy();
    store<<<1, 64>>>(forbidden, 1);
    FAULTED();
  } while (mended < 8 * 2000);
  for (std::thread& thread : threads) thread.join();
}

struct sigaction before;

void call_predecessor(int number, siginfo_t* info, void* context) {
  say("second ");
  before.sa_sigaction(number, info, context);
}

void restore_predecessor(int number, siginfo_t*, void*) {
  say("second ");
  sigaction(number, &before, nullptr);
}

// The second handler is installed over rosehip's, once or twice, and gives every fault to its predecessor.
void chain(Handler second, int times) {
  install([](int, siginfo_t*, void*) { say("first"), _exit(42); });
  for (int time = 0; time < times; time++) {
    bad_copy();
    before = install(second);
  }
  bad_copy();
  crash();
}

// Test frameworks install a handler for each case, and restore the old one after it.
void framework() {
  static sigjmp_buf point;
  install(mend);
  for (int test = 0; test < 100; test++) {
    const struct sigaction old = install([](int, siginfo_t*, void*) { siglongjmp(point, 1); }, 0, SIGRTMIN + test % 20);
    bad_copy();
    if (!sigsetjmp(point, 1)) crash(), _Exit(1);
    sigaction(SIGSEGV, &old, nullptr);
    *static_cast<volatile int*>(pages(PAGE, PROT_NONE)) = 1;
  }
  CHECK(mended == 100);
}

[[clang::optnone]] int recurse(int depth) { return recurse(depth + 1) + 1; }

void use_alternate_stack() {
  const size_t bytes = sysconf(_SC_MINSIGSTKSZ) + 4 * PAGE;
  char* memory = reinterpret_cast<char*>(pages(PAGE + bytes, PROT_READ | PROT_WRITE));
  const stack_t stack = {memory + PAGE, 0, bytes};
  CHECK(mprotect(memory, PAGE, PROT_NONE) == 0 && sigaltstack(&stack, nullptr) == 0);
  install([](int, siginfo_t*, void*) { _exit(42); }, SA_ONSTACK);
}

// Every kind of thread that stays has started by the time that their masks are read.
void masks() {
  int* cells = GET(int*, hipMalloc, 64 << 20);
  OK(hipLaunchHostFunc(nullptr, [](void*) {}, nullptr));
  store<<<1 << 18, 64>>>(cells, 1);
  FINISHED();
  int workers = 0, streams = 0;
  DIR* tasks = opendir("/proc/self/task");
  while (const dirent* task = readdir(tasks)) {
    std::ifstream status(std::string("/proc/self/task/") + task->d_name + "/status");
    std::string word, name;
    status >> word >> name;
    while (status >> word && word != "SigBlk:") {}
    uint64_t blocked;
    if (!(status >> std::hex >> blocked) || name.find("rosehip-") != 0) continue;
    workers += name == "rosehip-worker", streams += name == "rosehip-stream";
    for (const int number : {SIGINT, SIGTERM, SIGALRM, SIGCHLD, SIGUSR1, SIGRTMIN}) CHECK(blocked >> (number - 1) & 1);
  }
  const sigset_t own = blocked_signals();
  CHECK(workers > 0 && streams > 0 && !sigismember(&own, SIGTERM));
}

int main(int, char** words) {
  const std::string name = words[1];
  if (name == "threads") threads();
  if (name == "call") chain(call_predecessor, 1);
  if (name == "call-twice") chain(call_predecessor, 2);
  if (name == "restore") chain(restore_predecessor, 1);
  if (name == "restore-twice") chain(restore_predecessor, 2);
  if (name == "framework") framework();
  if (name == "masks") masks();
  if (name == "default") bad_copy(), crash();
  if (name == "sent") bad_copy(), raise(SIGSEGV);
  if (name == "ignored") signal(SIGSEGV, SIG_IGN), bad_copy(), raise(SIGSEGV), bad_copy(), say("alive"), crash();
  if (name == "once") install([](int, siginfo_t*, void*) { say("once"); }, SA_RESETHAND), bad_copy(), crash();
  if (name == "overflow") std::thread([] { use_alternate_stack(), bad_copy(), recurse(0); }).join();
  if (name == "device-memory") use_alternate_stack(), *static_cast<volatile int*>(GET(int*, hipMalloc, 4)) = 1;
  return done();
}

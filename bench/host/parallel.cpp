// A pool whose threads spin, so that the C versions pay next to nothing for a launch.
#include <atomic>
#include <thread>

#include "job.h"

static int threads = 1, items;
static const std::function<void(int, int)>* work;
static std::atomic<int> round_number, unfinished;

void set_thread_count(int count) { threads = count; }

static void do_share(long thread) { (*work)(items* thread / threads, items * (thread + 1) / threads); }

static void serve(int thread) {
  for (int served = 0;; served++) {
    while (round_number == served) std::this_thread::yield();
    do_share(thread);
    unfinished--;
  }
}

void parallel(int count, const std::function<void(int, int)>& body) {
  if (count < threads) return body(0, count);
  if (round_number == 0)
    for (int thread = 1; thread < threads; thread++) std::thread(serve, thread).detach();
  items = count;
  work = &body;
  unfinished = threads - 1;
  round_number++;
  do_share(0);
  while (unfinished > 0) std::this_thread::yield();
}

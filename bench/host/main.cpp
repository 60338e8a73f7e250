// Times one case on one device, checks its results, and prints the figures as JSON.
//
//   PROGRAM                                 lists the cases
//   PROGRAM CASE FILE THREADS warm SECONDS  the best time for a launch, in batches
//   PROGRAM CASE FILE THREADS sync SECONDS  the same, waiting for each launch
//   PROGRAM CASE FILE THREADS graph SECONDS as warm, for each kernel of a graph
//   PROGRAM CASE FILE THREADS cold COUNT    the time for that many launches, with loading and compiling
//   PROGRAM CASE FILE THREADS once 1        the CPU time of the one launch that is checked
//   PROGRAM CASE FILE THREADS card SECONDS  as warm, and also for as many copies of the grid as fill a GPU
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <ctime>
#include <fstream>
#include <limits>

#include "device.h"

void fail(const std::string& why) {
  std::fprintf(stderr, "%s\n", why.c_str());
  std::exit(1);
}

template <class Work>
static double seconds_of(Work work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

static double batch(long launches, bool wait_for_each) {
  return seconds_of([&] {
    for (long i = 0; i < launches; i++) {
      device::launch();
      if (wait_for_each) device::finish();
    }
    device::finish();
  });
}

// Batches grow to 2 ms, so that the wait at the end of each counts for little.
static double best_launch(double budget, bool wait_for_each, long least_batches = 2) {
  double best = std::numeric_limits<double>::infinity(), spent = 0;
  for (long launches = 1, batches = 0; spent < budget || batches < least_batches; batches++) {
    const double time = batch(launches, wait_for_each);
    best = std::min(best, time / launches);
    spent += time;
    if (time < 2e-3) launches *= 2;
  }
  return best;
}

// The cases are sized for a CPU, and take a GPU little longer than an empty kernel. So the grid is repeated along z,
// where kernels do not look. Runs start side by side, since that is slow, and take turns at a lock on a folder.
static std::array<double, 2> best_on_card(Job& job, double budget, const char* folder) {
  const int lock = open(folder, O_RDONLY);
  flock(lock, LOCK_EX);
  const double alone = best_launch(budget, false);
  const Job::Shape blocks = job.blocks, block = job.block;
  const unsigned items = blocks[0] * blocks[1] * block[0] * block[1];
  if (blocks[2] == 1) job.blocks[2] = std::clamp((1u << 24) / items, 1u, 4096u);
  // Another run that is starting or checking its results may take the card for a while.
  const double crowded = best_launch(budget, false, 8);
  job.blocks = blocks;
  close(lock);
  return {alone, crowded};
}

// Launches once more from the initial data, so that it is the code just timed that gets checked.
// Gives the CPU time of that launch.
static double check(Job& job) {
  for (size_t at = 0; at < job.arguments.size(); at++)
    if (job.arguments[at].kind == Argument::Output) device::write(at, job.arguments[at].initial.data());
  const std::clock_t start = std::clock();
  batch(1, false);
  const double seconds = double(std::clock() - start) / CLOCKS_PER_SEC;
  std::vector<std::vector<char>> results(job.arguments.size());
  for (size_t at = 0; at < job.arguments.size(); at++) {
    const Argument& output = job.arguments[at];
    if (output.kind != Argument::Output) continue;
    results[at].resize(output.bytes());
    device::read(at, results[at].data());
    std::memcpy(output.data, output.initial.data(), output.bytes());
  }
  job.native();
  for (size_t at = 0; at < job.arguments.size(); at++) {
    const Argument& output = job.arguments[at];
    for (size_t i = 0, wrong = 0; output.kind == Argument::Output && i < output.count; i++) {
      const double found = output.element(results[at].data(), i), expected = output.element(output.data, i);
      const bool close = std::abs(found - expected) <= job.tolerance * std::max(std::abs(expected), 1.0);
      if (!close && ++wrong > job.outliers * output.count)
        fail("wrong result: element " + std::to_string(i) + " of argument " + std::to_string(at) + " is " +
             std::to_string(found) + ", not " + std::to_string(expected));
    }
  }
  return seconds;
}

static long peak_kilobytes() {
  std::ifstream status("/proc/self/status");
  for (std::string line; std::getline(status, line);)
    if (line.starts_with("VmHWM:")) return std::stol(line.substr(6));
  fail("/proc/self/status has no VmHWM");
}

int main(int count, char** words) {
  if (count == 1) {
    for (const Case& each : Case::all()) std::printf("%s %s %s\n", each.name, each.file, each.tags);
    return 0;
  }
  if (count != 6) fail("usage: PROGRAM CASE FILE THREADS warm|sync|graph|cold|once|card AMOUNT");
  const std::string name = words[1], mode = words[4];
  const auto chosen = std::ranges::find(Case::all(), name, &Case::name);
  if (chosen == Case::all().end()) fail("no case " + name);
  set_thread_count(std::atoi(words[3]));
  Job job;
  job.is_for_card = mode == "card";
  chosen->prepare(job);

  const double opening = seconds_of([&] { device::open(job, words[2]); });
  const double first = opening + batch(mode == "cold" ? std::atol(words[5]) : mode != "once", false);
  if (mode == "card") {
    const auto [alone, crowded] = best_on_card(job, std::atof(words[5]), ".");
    check(job);
    return std::printf("{\"seconds\": %g, \"crowded\": %g}\n", alone, crowded), 0;
  }
  if (mode == "graph") {
    constexpr int nodes = 100;
    if (!device::repeat_in_graph) fail("this device has no graphs");
    device::repeat_in_graph(nodes);
    const double seconds = best_launch(std::atof(words[5]), false) / nodes;
    check(job);
    return std::printf("{\"seconds\": %g}\n", seconds), 0;
  }
  double seconds = mode == "warm" || mode == "sync" ? best_launch(std::atof(words[5]), mode == "sync") : first;
  if (const double checked = check(job); mode == "once") seconds = checked;
  std::printf("{\"seconds\": %g, \"first\": %g, \"kilobytes\": %ld}\n", seconds, first, peak_kilobytes());
}

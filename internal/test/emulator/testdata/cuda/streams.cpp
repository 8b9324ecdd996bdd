// Streams and events. Work runs on one background thread, as late as CUDA
// allows: only once something has polled or waited for it.

#include <condition_variable>
#include <deque>
#include <memory>
#include <set>
#include <thread>

#include "emulator.h"

using namespace emulator;

namespace {

// A Mark is one recording of an event.
struct Mark {
  CUstream stream;
  uint64_t place;      // how many tasks its stream has finished once it is reached
  uint64_t reachedNs;  // 0 until then
  unsigned misses = 0;  // queries that found it unreached, since the last work was queued
  double scriptedSeconds = 0;  // its stream's, once it is reached
};

struct Task {
  Work work;
  std::shared_ptr<Mark> reaches, awaits;
  std::function<bool()> stuck = nullptr;
};

}  // namespace

struct CUstream_st {
  int gpu;
  std::deque<Task> tasks;
  uint64_t finished = 0, wanted = 0;
  // The time that its work would have taken at the scripted rates.
  double scriptedSeconds = 0;

  uint64_t queued() const { return finished + tasks.size(); }
};

struct CUevent_st {
  int gpu;
  bool timed;
  std::shared_ptr<Mark> mark;
};

namespace {

// The real driver too makes the caller wait once about this much work is queued.
constexpr size_t queueLimit = 1024;
// A thread that asks this often about one event, and queues nothing in between, is waiting for it.
constexpr unsigned missesOfAWait = 3;

// These are never destroyed, since the background thread outlives main.
auto &streams = *new std::set<CUstream>;
auto &events = *new std::set<CUevent>;
auto &wantedMore = *new std::condition_variable, &finishedMore = *new std::condition_variable;

// Returns the stream whose first task must run for this one to go on, or null if none can.
CUstream blocker(CUstream stream) {
  const Task &task = stream->tasks.front();
  if (sticky(stream->gpu)) return stream;
  if (task.awaits && task.awaits->reachedNs == 0) return blocker(task.awaits->stream);
  return task.stuck && task.stuck() ? nullptr : stream;
}

// Returns the wanted stream that can go on and follows the last one chosen, or null.
CUstream nextWanted() {
  static CUstream last;
  auto at = streams.upper_bound(last);
  for (size_t left = streams.size(); left > 0; left--, ++at) {
    if (at == streams.end()) at = streams.begin();
    if ((*at)->finished < (*at)->wanted && blocker(*at) != nullptr) return last = *at;
  }
  return nullptr;
}

void runFirstTask(Lock &lock, CUstream stream) {
  const Task &task = stream->tasks.front();
  if (task.work && !sticky(stream->gpu)) {
    if (const Status fault = task.work(lock)) sticky(stream->gpu) = fault;
  }
  stream->scriptedSeconds += takeScriptedSeconds();
  if (task.reaches) {
    task.reaches->reachedNs = ledger::now_ns();
    task.reaches->scriptedSeconds = stream->scriptedSeconds;
  }
  stream->tasks.pop_front();
  stream->finished++;
  finishedMore.notify_all();
}

// A stream that another waits for runs as far ahead as it may, so that it
// overwrites too early whatever no event keeps it from.
void serve() {
  Lock lock(mutex);
  for (;;) {
    CUstream wanted;
    wantedMore.wait(lock, [&] { return (wanted = nextWanted()) != nullptr; });
    const CUstream stream = blocker(wanted);
    do runFirstTask(lock, stream);
    while (stream != wanted && !stream->tasks.empty() && blocker(stream) == stream);
  }
}

void want(CUstream stream, uint64_t place) {
  [[maybe_unused]] static const bool serving = (std::thread(serve).detach(), true);
  stream->wanted = std::max(stream->wanted, place);
  wantedMore.notify_one();
}

void waitFor(Lock &lock, CUstream stream, uint64_t place) {
  want(stream, place);
  finishedMore.wait(lock, [=] { return !streams.contains(stream) || stream->finished >= place; });
}

template <typename Handle>
bool isLive(const std::set<Handle> &live, Handle handle) {
  return live.contains(handle) && handle->gpu == currentGPU();
}

Status badHandle() {
  return refuse(API_CUDA_ERROR_INVALID_HANDLE, "a stream or event is null, destroyed or another GPU's");
}

// The mark that this thread last found unreached.
thread_local std::shared_ptr<Mark> missed;

void append(CUstream stream, Task task) {
  if (task.reaches) *task.reaches = {stream, stream->queued() + 1, 0};
  stream->tasks.push_back(std::move(task));
}

Status push(Lock &lock, CUstream stream, Task task) {
  if (!isLive(streams, stream)) return badHandle();
  if (missed) missed->misses = 0;
  append(stream, std::move(task));
  if (stream->tasks.size() > queueLimit) waitFor(lock, stream, stream->queued() - queueLimit);
  return API_CUDA_SUCCESS;
}

}  // namespace

Status emulator::checkStream(CUstream stream, int gpu) {
  return streams.contains(stream) && stream->gpu == gpu ? Status{API_CUDA_SUCCESS} : badHandle();
}

Status emulator::enqueue(Lock &lock, CUstream stream, Work work) {
  return capture(stream, work) ? Status{API_CUDA_SUCCESS} : push(lock, stream, {std::move(work), nullptr, nullptr});
}

void emulator::meet(const std::vector<CUstream> &members, Work work, std::shared_ptr<const bool> aborted) {
  std::vector<int> gpus;
  for (const CUstream stream : members) {
    const auto arrived = std::make_shared<Mark>();
    append(stream, {nullptr, arrived, nullptr});
    append(members[0], {nullptr, nullptr, arrived});
    gpus.push_back(stream->gpu);
  }
  const auto done = std::make_shared<Mark>(), none = std::shared_ptr<Mark>();
  const auto met = std::make_shared<bool>(false);
  const auto failed = [=] { return std::ranges::any_of(gpus, [](int gpu) { return sticky(gpu) != 0; }); };
  const Work once = [=](Lock &lock) { return (*met = work && !failed()) ? work(lock) : Status{API_CUDA_SUCCESS}; };
  append(members[0], {once, done, none});
  for (const CUstream stream : members) append(stream, {nullptr, none, done, [=] { return !*met && !*aborted; }});
}

void emulator::wake() { wantedMore.notify_one(); }

void emulator::drain(Lock &lock) {
  for (const CUstream stream : std::set<CUstream>(streams)) {
    if (isLive(streams, stream)) waitFor(lock, stream, stream->queued());
  }
}

unsigned cuStreamCreate(CUstream *stream, unsigned flags) {
  ENTER;
  if (flags != API_CU_STREAM_NON_BLOCKING) return refuse(API_CUDA_ERROR_INVALID_VALUE, "only non-blocking streams are emulated");
  *stream = new CUstream_st{currentGPU(), {}};
  streams.insert(*stream);
  return API_CUDA_SUCCESS;
}

unsigned cuStreamDestroy_v2(CUstream stream) {
  ENTER;
  if (!isLive(streams, stream)) return badHandle();
  waitFor(lock, stream, stream->queued());
  streams.erase(stream);
  delete stream;
  return API_CUDA_SUCCESS;
}

unsigned cuStreamSynchronize(CUstream stream) {
  ENTER;
  if (!isLive(streams, stream)) return badHandle();
  counters().waits++;
  waitFor(lock, stream, stream->queued());
  return sticky();
}

unsigned cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
  ENTER;
  if (!events.contains(event)) return badHandle();
  if (flags != 0) return API_CUDA_ERROR_INVALID_VALUE;
  return push(lock, stream, {nullptr, nullptr, event->mark});
}

unsigned cuEventCreate(CUevent *event, unsigned flags) {
  ENTER;
  if (flags & ~(API_CU_EVENT_BLOCKING_SYNC | API_CU_EVENT_DISABLE_TIMING)) {
    return refuse(API_CUDA_ERROR_INVALID_VALUE, "event flags %u are not emulated", flags);
  }
  *event = new CUevent_st{currentGPU(), (flags & API_CU_EVENT_DISABLE_TIMING) == 0, nullptr};
  events.insert(*event);
  return API_CUDA_SUCCESS;
}

unsigned cuEventDestroy_v2(CUevent event) {
  ENTER;
  if (!isLive(events, event)) return badHandle();
  events.erase(event);
  delete event;
  return API_CUDA_SUCCESS;
}

unsigned cuEventRecord(CUevent event, CUstream stream) {
  ENTER;
  if (!isLive(events, event) || !isLive(streams, stream)) return badHandle();
  event->mark = std::make_shared<Mark>();
  return push(lock, stream, {nullptr, event->mark, nullptr});
}

unsigned cuEventQuery(CUevent event) {
  ENTER;
  if (!isLive(events, event)) return badHandle();
  if (!event->mark || event->mark->reachedNs != 0) return API_CUDA_SUCCESS;
  missed = event->mark;
  if (++missed->misses == missesOfAWait) counters().waits++;
  want(event->mark->stream, event->mark->place);
  return API_CUDA_ERROR_NOT_READY;
}

unsigned cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end) {
  ENTER;
  for (const CUevent event : {start, end}) {
    if (!isLive(events, event)) return badHandle();
    if (!event->timed || !event->mark) return refuse(API_CUDA_ERROR_INVALID_HANDLE, "an event is untimed or unrecorded");
    if (event->mark->reachedNs == 0) return API_CUDA_ERROR_NOT_READY;
  }
  const double scripted = end->mark->scriptedSeconds - start->mark->scriptedSeconds;
  *milliseconds = scripted > 0 ? scripted * 1e3 : static_cast<int64_t>(end->mark->reachedNs - start->mark->reachedNs) / 1e6;
  return API_CUDA_SUCCESS;
}

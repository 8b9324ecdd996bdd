// A stand-in for libnccl.so.2 on emulated GPUs: float32 sums in place, asked for by one thread.
// It refuses whatever would hang the real one on the host.

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <set>
#include <string_view>
#include <utility>

#include "api.h"
#include "collective.h"

#define DECLARE_FUNCTION(result, symbol, parameters, arguments) extern "C" result symbol parameters;
API_FUNCTIONS(DECLARE_FUNCTION)

struct ncclComm {
  int ordinal;
  size_t rank, ranks;
  std::shared_ptr<bool> aborted;  // one for all the ranks
};

namespace {

struct Call {
  ncclComm_t comm;
  size_t count;
  Contribution contribution;
};

thread_local bool grouping, groupFailed;
thread_local std::vector<Call> calls;

unsigned refuse(const char *reason) {
  fprintf(stderr, "emulated NCCL: %s\n", reason);
  return API_ncclInvalidUsage;
}

// The real one takes its log's stream as it is loaded, and prints its version apart from that log.
FILE *const logStream = stdout;

void debug(FILE *stream, const char *line) {
  const char *level = getenv("NCCL_DEBUG");
  if (level == nullptr || *level == 0) return;
  fprintf(stream, "%s\n", line);
  fflush(stream);
}

// Returns the failure that a call has been told to have, if any.
unsigned injected(const char *call) {
  const unsigned status = gpubench_emulated_status(call);
  if (status != API_ncclSuccess) debug(logStream, "\nhost:1:1 [0] nccl.cpp:1 NCCL WARN an emulated failure");
  return status;
}

// With GPUBENCH_EMULATED_LINK=silent, the calls in which the real one connects never return.
void awaitLink() {
  const char *link = getenv("GPUBENCH_EMULATED_LINK");
  if (link == nullptr || std::string_view(link) != "silent") return;
  for (;;) pause();
}

unsigned addCall(const void *from, void *to, size_t count, unsigned type, unsigned op, ncclComm_t comm, void *stream) {
  if (const unsigned status = injected("ncclAllReduce")) return status;
  if (!grouping) return refuse("a thread that drives several GPUs must group its calls");
  if (from != to || type != API_ncclFloat32 || op != API_ncclSum) return refuse("only float32 sums in place are emulated");
  calls.push_back({comm, count, {comm->ordinal, to, stream}});
  return API_ncclSuccess;
}

}  // namespace

unsigned ncclGetVersion(int *version) {
  *version = 21805;
  return API_ncclSuccess;
}

const char *ncclGetErrorString(unsigned status) {
  return status == API_ncclUnhandledCudaError ? "unhandled cuda error" : "emulated error";
}

unsigned ncclCommInitAll(ncclComm_t *comms, int count, const int *ordinals) {
  debug(stdout, "NCCL version 2.18.5");
  if (const unsigned status = injected(__func__)) return status;
  awaitLink();
  const size_t ranks = count;
  if (std::set(ordinals, ordinals + ranks).size() != ranks) return refuse("a GPU is listed twice");
  const auto aborted = std::make_shared<bool>(false);
  for (size_t rank = 0; rank < ranks; rank++) comms[rank] = new ncclComm{ordinals[rank], rank, ranks, aborted};
  return API_ncclSuccess;
}

unsigned ncclGroupStart() {
  grouping = true;
  return API_ncclSuccess;
}

unsigned ncclAllReduce(const void *from, void *to, size_t count, unsigned type, unsigned op, ncclComm_t comm,
                       cudaStream_t stream) {
  const unsigned status = addCall(from, to, count, type, op, comm, stream);
  groupFailed |= status != API_ncclSuccess;
  return status;
}

unsigned ncclGroupEnd() {
  const std::vector<Call> group = std::exchange(calls, {});
  grouping = false;
  if (std::exchange(groupFailed, false)) return API_ncclInvalidUsage;
  awaitLink();
  std::vector<Contribution> ranks;
  for (const Call &call : group) {
    if (call.comm->rank != ranks.size() || call.comm->ranks != group.size() || call.count != group[0].count ||
        call.comm->aborted != group[0].comm->aborted) {
      return refuse("a group must hold one call of each rank, in order, all of one size");
    }
    ranks.push_back(call.contribution);
  }
  if (group.empty() || gpubench_emulated_sum(ranks, group[0].count, group[0].comm->aborted) == 0) return API_ncclSuccess;
  return API_ncclUnhandledCudaError;
}

unsigned ncclCommGetAsyncError(ncclComm_t, unsigned *status) {
  *status = injected(__func__);
  return API_ncclSuccess;
}

unsigned ncclCommAbort(ncclComm_t comm) {
  gpubench_emulated_abort(*comm->aborted);
  delete comm;
  return API_ncclSuccess;
}

unsigned ncclCommDestroy(ncclComm_t comm) {
  delete comm;
  return API_ncclSuccess;
}

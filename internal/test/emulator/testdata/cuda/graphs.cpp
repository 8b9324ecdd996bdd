// Stream capture and graphs. A graph is its stream's work with the arguments as they were at capture.

#include <set>
#include <utility>

#include "emulator.h"

using namespace emulator;

struct CUgraph_st {
  int gpu;
  uint64_t kernels = 0;
  std::vector<Work> nodes = {};
};

struct CUgraphExec_st {
  std::shared_ptr<const CUgraph_st> graph;
};

namespace {

// This thread's capture, if it has a graph.
thread_local struct {
  CUstream stream;
  CUgraph graph;
  bool spoilt;
} capturing;

auto &graphs = *new std::set<CUgraph>;
auto &readyGraphs = *new std::set<CUgraphExec>;

Status badGraph() { return refuse(API_CUDA_ERROR_INVALID_VALUE, "a graph is null, destroyed or another GPU's"); }

}  // namespace

// The real driver allows more, such as events that join a second stream to the capture.
Status emulator::admitToCapture(const char *function) {
  static const auto &allowed = *new std::set<std::string>{
      "cuLaunchKernel", "cuMemsetD8Async", "cuMemcpyHtoDAsync_v2", "cuMemcpyDtoHAsync_v2", "cuMemcpyDtoDAsync_v2"};
  const std::string name = function;
  if (capturing.graph == nullptr || name == "cuStreamEndCapture") return API_CUDA_SUCCESS;
  if (capturing.spoilt) return API_CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
  // The stand-ins for NVIDIA's libraries queue their work through functions of our own.
  if (allowed.contains(name) || !name.starts_with("cu")) return API_CUDA_SUCCESS;
  capturing.spoilt = true;
  return refuse(API_CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "%s during a capture", function);
}

bool emulator::capture(CUstream stream, Work &work) {
  if (capturing.graph == nullptr || capturing.stream != stream) return false;
  capturing.graph->nodes.push_back(std::move(work));
  return true;
}

void emulator::countKernel(CUstream stream) {
  (capturing.graph != nullptr && capturing.stream == stream ? capturing.graph->kernels : counters().kernels)++;
}

unsigned cuStreamBeginCapture_v2(CUstream stream, unsigned mode) {
  ENTER;
  if (const Status status = checkStream(stream)) return status;
  if (mode != API_CU_STREAM_CAPTURE_MODE_THREAD_LOCAL) {
    return refuse(API_CUDA_ERROR_INVALID_VALUE, "only thread-local capture is emulated");
  }
  capturing = {stream, new CUgraph_st{currentGPU()}, false};
  return API_CUDA_SUCCESS;
}

// A capture ends even if this call fails.
unsigned cuStreamEndCapture(CUstream stream, CUgraph *graph) {
  const auto ended = std::exchange(capturing, {});
  std::unique_ptr<CUgraph_st> captured(ended.graph);
  *graph = nullptr;
  ENTER;
  if (!captured || ended.stream != stream) return refuse(API_CUDA_ERROR_INVALID_VALUE, "this thread is not capturing that stream");
  if (ended.spoilt) return API_CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
  graphs.insert(*graph = captured.release());
  return API_CUDA_SUCCESS;
}

unsigned cuGraphInstantiateWithFlags(CUgraphExec *ready, CUgraph graph, unsigned long long flags) {
  ENTER;
  if (!graphs.contains(graph) || graph->gpu != currentGPU()) return badGraph();
  if (flags != 0) return API_CUDA_ERROR_INVALID_VALUE;
  readyGraphs.insert(*ready = new CUgraphExec_st{std::make_shared<CUgraph_st>(*graph)});
  return API_CUDA_SUCCESS;
}

unsigned cuGraphLaunch(CUgraphExec ready, CUstream stream) {
  ENTER;
  const Status fault = takeInjectedFault();
  if (!readyGraphs.contains(ready) || ready->graph->gpu != currentGPU()) return badGraph();
  counters().graphLaunches++;
  counters().graphKernels += ready->graph->kernels;
  return enqueue(lock, stream, [fault, graph = ready->graph](Lock &held) {
    Status status = fault;
    for (size_t i = 0; !status && i < graph->nodes.size(); i++) status = graph->nodes[i](held);
    return status;
  });
}

unsigned cuGraphDestroy(CUgraph graph) {
  ENTER;
  if (graphs.erase(graph) == 0) return badGraph();
  delete graph;
  return API_CUDA_SUCCESS;
}

// Launches that are under way finish, as they do on a GPU.
unsigned cuGraphExecDestroy(CUgraphExec ready) {
  ENTER;
  if (readyGraphs.erase(ready) == 0) return badGraph();
  delete ready;
  return API_CUDA_SUCCESS;
}

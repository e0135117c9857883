// The part of the driver's interface that gives the device work: streams, events and graphs.

#include <bit>

#include "tests/simulator/context.h"

namespace simulator {
namespace {

/// The first version of CUDA_KERNEL_NODE_PARAMS.
struct KernelNode {
  const Kernel* kernel;
  Extent grid;
  Extent block;
  unsigned shared_bytes;
  void** arguments;
  void** extra;
};

Work work_for(const KernelNode& node, Context& context) {
  if (node.extra != nullptr) throw Fault(kInvalidValue, "packed arguments are not known");
  return [launch = std::make_shared<Launch>(*node.kernel, node.grid, node.block, node.shared_bytes,
                                            node.arguments),
          &memory = context.memory] { launch->run(memory); };
}

/// Freeing waits for all work, so the pointer outlasts what is submitted now.
std::byte* checked(Context& context, uint64_t address, size_t bytes) {
  try {
    return bytes == 0 ? nullptr : context.memory.at(address, bytes);
  } catch (const Fault& fault) {
    throw Fault(kInvalidValue, fault.what());
  }
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, misc-use-internal-linkage): the names are NVIDIA's.
#pragma GCC visibility push(default)
extern "C" {

int cuLaunchKernel(void* function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                   unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                   void* stream, void** arguments, void** extra) {
  return in_context([&](Context& context) {
    context.submit(stream, work_for({static_cast<const Kernel*>(function),
                                     {grid_x, grid_y, grid_z},
                                     {block_x, block_y, block_z},
                                     shared_bytes,
                                     arguments,
                                     extra},
                                    context));
    report_submission(false, 1);
  });
}

/// The driver takes a copy of ordinary host memory before it returns.
int cuMemcpyHtoDAsync_v2(uint64_t to, const std::byte* from, size_t bytes, void* stream) {
  return in_context([&](Context& context) {
    context.submit(stream, [place = checked(context, to, bytes),
                            data = std::make_shared<std::vector<std::byte>>(from, from + bytes)] {
      std::ranges::copy(*data, place);
    });
  });
}

int cuMemcpyDtoHAsync_v2(std::byte* to, uint64_t from, size_t bytes, void* stream) {
  return in_context([&](Context& context) {
    context.submit(stream,
                   [=, data = checked(context, from, bytes)] { std::copy_n(data, bytes, to); });
  });
}

int cuMemcpyDtoDAsync_v2(uint64_t to, uint64_t from, size_t bytes, void* stream) {
  return in_context([&](Context& context) {
    context.submit(
        stream, [bytes, data = checked(context, from, bytes), place = checked(context, to, bytes)] {
          std::copy_n(data, bytes, place);
        });
  });
}

int cuMemsetD8Async(uint64_t to, unsigned char value, size_t bytes, void* stream) {
  return in_context([&](Context& context) {
    context.submit(stream, [=, place = checked(context, to, bytes)] {
      std::fill_n(place, bytes, std::byte{value});
    });
  });
}

int cuCtxSynchronize() {
  return in_context([](Context& context) { context.wait_for_all(); });
}

int cuStreamCreate(void** stream, unsigned flags) {
  return in_context([&](Context& context) {
    *stream =
        context.streams.add(context.all_streams.emplace_back(std::make_shared<Stream>(flags == 0)));
  });
}

int cuStreamDestroy_v2(void* stream) {
  return in_context([&](Context& context) { context.streams.remove(stream); });
}

int cuStreamSynchronize(void* stream) {
  return in_context([&](Context& context) { context.wait_for(context.submit(stream, [] {})); });
}

int cuStreamWaitEvent(void* stream, void* event, unsigned /*flags*/) {
  return in_context([&](Context& context) {
    if (const std::optional<Stream::Mark>& mark = context.events[event].mark)
      context.submit(stream, [mark] { mark->wait(); });
  });
}

int cuStreamBeginCapture_v2(void* stream, int /*mode*/) {
  return in_context([&](Context& context) { context.streams[stream]->captured.emplace(); });
}

int cuStreamIsCapturing(void* stream, int* state) {
  return in_context([&](Context& context) { *state = context.stream(stream)->captured ? 1 : 0; });
}

int cuStreamEndCapture(void* stream, void** graph) {
  return in_context([&](Context& context) {
    Graph chain;
    std::vector<Work> captured = std::exchange(context.streams[stream]->captured, {}).value();
    for (Work& work : captured)
      chain.add(std::move(work),
                chain.size() > 0 ? std::vector{chain.size() - 1} : std::vector<size_t>());
    *graph = context.graphs.add({std::move(chain)});
  });
}

int cuEventCreate(void** event, unsigned /*flags*/) {
  return in_context([&](Context& context) { *event = context.events.add({}); });
}

int cuEventDestroy_v2(void* event) {
  return in_context([&](Context& context) { context.events.remove(event); });
}

int cuEventRecord(void* event, void* stream) {
  return in_context([&](Context& context) {
    const auto time = std::make_shared<Clock::time_point>();
    context.events[event] = {context.submit(stream, [time] { *time = Clock::now(); }), time};
  });
}

int cuEventSynchronize(void* event) {
  return in_context([&](Context& context) {
    if (const std::optional<Stream::Mark>& mark = context.events[event].mark)
      context.wait_for(*mark);
  });
}

/// This is the time that simulating took, and says nothing about any GPU.
int cuEventElapsedTime(float* milliseconds, void* start, void* end) {
  return in_context([&](Context& context) {
    const Event& from = context.events[start];
    const Event& to = context.events[end];
    if (!from.mark || !to.mark) throw Fault(kInvalidHandle, "an event was never recorded");
    if (!from.mark->is_reached() || !to.mark->is_reached())
      throw Fault(kNotReady, "an event has not been waited for");
    *milliseconds = std::chrono::duration<float, std::milli>(*to.time - *from.time).count();
  });
}

int cuGraphCreate(void** graph, unsigned /*flags*/) {
  return in_context([&](Context& context) { *graph = context.graphs.add({}); });
}

int cuGraphDestroy(void* graph) {
  return in_context([&](Context& context) { context.graphs.remove(graph); });
}

int cuGraphAddKernelNode(void** node, void* graph, void* const* dependencies, size_t count,
                         const KernelNode* parameters) {
  return in_context([&](Context& context) {
    static uintptr_t nodes_so_far = 0;
    NamedGraph& named = context.graphs[graph];
    std::vector<size_t> earlier(count);
    for (size_t i = 0; i < count; ++i) earlier[i] = named.nodes.at(dependencies[i]).first;
    *node = std::bit_cast<void*>(++nodes_so_far);
    named.nodes[*node] = {named.graph.add(work_for(*parameters, context), earlier),
                          parameters->kernel};
  });
}

int cuGraphInstantiate_v2(void** instance, void* graph, void** /*node*/, char* /*log*/,
                          size_t /*bytes*/) {
  return in_context(
      [&](Context& context) { *instance = context.instances.add(context.graphs[graph]); });
}

int cuGraphExecDestroy(void* instance) {
  return in_context([&](Context& context) { context.instances.remove(instance); });
}

int cuGraphExecKernelNodeSetParams(void* instance, void* node, const KernelNode* parameters) {
  return in_context([&](Context& context) {
    NamedGraph& named = context.instances[instance];
    const auto [number, kernel] = named.nodes.at(node);
    if (kernel != parameters->kernel) throw Fault(kInvalidValue, "a node cannot change its kernel");
    named.graph.replace(number, work_for(*parameters, context));
  });
}

/// Later changes to the graph do not reach this launch of it.
int cuGraphLaunch(void* instance, void* stream) {
  return in_context([&](Context& context) {
    if (context.stream(stream)->captured)
      throw Fault(kCaptureUnsupported, "a graph is launched into a capture");
    const Graph& graph = context.instances[instance].graph;
    context.submit(stream, [graph] { graph.run(); });
    report_submission(true, graph.size());
  });
}

}  // extern "C"
#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming, misc-use-internal-linkage)

}  // namespace simulator

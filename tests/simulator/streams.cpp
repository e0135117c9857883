#include "tests/simulator/streams.h"

namespace simulator {

void Stream::Mark::wait() const {
  while (!is_reached()) {
    const Work work = std::move(stream->waiting_.front());
    stream->waiting_.pop_front();
    ++stream->done_;
    work();
  }
}

void Stream::add(Work work) {
  if (captured) {
    captured->push_back(std::move(work));
    return;
  }
  waiting_.push_back(std::move(work));
  ++given_;
}

size_t Graph::add(Work work, std::vector<size_t> dependencies) {
  nodes_.push_back({std::move(work), std::move(dependencies)});
  return nodes_.size() - 1;
}

void Graph::run() const {
  std::vector<bool> has_run(nodes_.size());
  const std::function<void(size_t)> run_node = [&](size_t node) {
    if (has_run[node]) return;
    has_run[node] = true;
    for (const size_t earlier : nodes_[node].dependencies) run_node(earlier);
    nodes_[node].work();
  };
  for (size_t node = nodes_.size(); node-- > 0;) run_node(node);
}

}  // namespace simulator

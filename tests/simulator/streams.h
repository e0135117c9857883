// Work is done as late as the rules allow: when the host waits for it, or for something that must
// follow it. So a wait that is missing gives a wrong result every time.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

namespace simulator {

using Work = std::function<void()>;

class Stream {
 public:
  /// A point in a stream.
  struct Mark {
    std::shared_ptr<Stream> stream;
    uint64_t position;

    [[nodiscard]] bool is_reached() const { return stream->done_ >= position; }
    void wait() const;
  };

  /// A blocking stream and the default one each wait for what the other has been given before.
  explicit Stream(bool blocks) : is_blocking(blocks) {}

  void add(Work work);
  static Mark end_of(const std::shared_ptr<Stream>& stream) { return {stream, stream->given_}; }

  bool is_blocking;
  /// Set while work goes to a graph instead.
  std::optional<std::vector<Work>> captured;

 private:
  std::deque<Work> waiting_;
  uint64_t given_ = 0;
  uint64_t done_ = 0;
};

/// Nodes run in any order that their dependencies allow, the latest first.
class Graph {
 public:
  /// Returns the node's number. Its dependencies are earlier nodes.
  size_t add(Work work, std::vector<size_t> dependencies);
  void replace(size_t node, Work work) { nodes_.at(node).work = std::move(work); }
  [[nodiscard]] size_t size() const { return nodes_.size(); }
  void run() const;

 private:
  struct Node {
    Work work;
    std::vector<size_t> dependencies;
  };

  std::vector<Node> nodes_;
};

}  // namespace simulator

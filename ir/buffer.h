// Something that can be read by index: a tensor before lowering, a block of memory after it.
#pragma once

#include <memory>
#include <string>

#include "ir/dtype.h"
#include "ir/index.h"
#include "ir/support.h"

namespace tilewright {

/// How a tensor is computed. te/ defines it; ir/ only carries the pointer.
struct Provenance;

class Buffer {
 public:
  Buffer(std::string name, DType type, Shape shape,
         std::shared_ptr<const Provenance> provenance = nullptr)
      : node_(std::make_shared<Node>(Node{next_id(), std::move(name), type, std::move(shape)})),
        provenance_(std::move(provenance)) {}

  [[nodiscard]] int64_t id() const { return node_->id; }
  [[nodiscard]] const std::string& name() const { return node_->name; }
  [[nodiscard]] DType type() const { return node_->type; }
  [[nodiscard]] const Shape& shape() const { return node_->shape; }
  [[nodiscard]] int rank() const { return static_cast<int>(node_->shape.size()); }
  [[nodiscard]] Index bytes() const { return element_count(shape()) * byte_size(type()); }
  [[nodiscard]] const Provenance* provenance() const { return provenance_.get(); }

  /// The same buffer, no longer keeping its producers alive.
  [[nodiscard]] Buffer detached() const {
    Buffer copy = *this;
    copy.provenance_ = nullptr;
    return copy;
  }

  bool operator==(const Buffer& other) const { return node_ == other.node_; }

 private:
  struct Node {
    int64_t id;
    std::string name;
    DType type;
    Shape shape;
  };

  std::shared_ptr<const Node> node_;
  std::shared_ptr<const Provenance> provenance_;
};

}  // namespace tilewright

template <>
struct std::hash<tilewright::Buffer> {
  size_t operator()(const tilewright::Buffer& buffer) const { return buffer.id(); }
};

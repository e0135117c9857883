#include "tests/simulator/context.h"

namespace simulator {

Stream::Mark Context::submit(void* handle, const Work& work) {
  const std::shared_ptr<Stream>& own = stream(handle);
  std::vector<Stream::Mark> before;
  for (const std::shared_ptr<Stream>& other : all_streams) {
    const bool is_one_default = (handle == nullptr) != (other == all_streams.front());
    if (is_one_default && own->is_blocking && other->is_blocking)
      before.push_back(Stream::end_of(other));
  }
  own->add([this, before, work] {
    for (const Stream::Mark& mark : before) mark.wait();
    try {
      if (!fault) work();
    } catch (const Fault& found) {
      fault = found;
    }
  });
  return Stream::end_of(own);
}

void Context::wait_for(const Stream::Mark& mark) {
  if (mark.stream->captured)
    throw Fault(kCaptureUnsupported, "a stream is waited for while it is captured");
  mark.wait();
  if (fault) throw Fault(*fault);
}

void Context::wait_for_all() {
  for (const std::shared_ptr<Stream>& each : all_streams) wait_for(Stream::end_of(each));
}

}  // namespace simulator

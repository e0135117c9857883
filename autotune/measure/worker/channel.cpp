#include "autotune/measure/worker/channel.h"

#include <sys/socket.h>

namespace tilewright::tuning {

void Channel::send_bytes(const void* data, size_t count) {
  const auto* bytes = static_cast<const char*>(data);
  for (size_t done = 0; done < count;) {
    done += moved(::send(socket_.number(), bytes + done, count - done, MSG_NOSIGNAL));
  }
}

void Channel::receive_bytes(void* data, size_t count) {
  auto* bytes = static_cast<char*>(data);
  for (size_t done = 0; done < count;) {
    done += moved(recv(socket_.number(), bytes + done, count - done, 0));
  }
}

size_t Channel::moved(ssize_t result) {
  if (result > 0) return result;
  if (result == 0 || (errno != EAGAIN && errno != EINTR)) throw ChannelClosed();
  if (on_wait_) on_wait_();
  return 0;
}

}  // namespace tilewright::tuning

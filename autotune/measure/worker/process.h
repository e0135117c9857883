// The process of a worker. Its program is embedded in this one, so there is no file to install or
// to find. It is exec'd, because a child that is only forked deadlocks in OpenMP.
#pragma once

#include <memory>

#include "autotune/measure/worker/channel.h"

namespace tilewright::tuning {

class WorkerProcess {
 public:
  /// `on_wait` is called every `kWaitSeconds` while the process keeps the channel waiting. The
  /// process ends with the thread that starts it.
  explicit WorkerProcess(std::function<void()> on_wait);
  WorkerProcess(const WorkerProcess&) = delete;
  WorkerProcess& operator=(const WorkerProcess&) = delete;
  ~WorkerProcess() { end(); }

  static constexpr double kWaitSeconds = 0.05;

  [[nodiscard]] Channel& channel() { return *channel_; }
  [[nodiscard]] const WorkerProgress& progress() const { return *progress_; }

  /// Kills it, unless it has ended by itself. Says how it ended.
  std::string end();

 private:
  std::shared_ptr<const WorkerProgress> progress_;
  std::unique_ptr<Channel> channel_;
  pid_t id_ = 0;
};

}  // namespace tilewright::tuning

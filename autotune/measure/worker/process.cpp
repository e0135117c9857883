#include "autotune/measure/worker/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <cstring>

#include "codegen/own_file.h"
#include "ir/error.h"

/// Absolute, or from the folder of the file that holds this code.
extern "C" const char* const tilewright_worker_path;

namespace tilewright::tuning {
namespace {

void check(bool has_worked) {
  if (!has_worked) refuse("cannot start the process that runs the candidates: {}", last_error());
}

/// Out of the way of the numbers that the child gives its files.
Descriptor moved_up(int number) {
  const Descriptor file(number);
  check(file.is_open());
  Descriptor copy(fcntl(number, F_DUPFD_CLOEXEC, kProgress + 1));
  check(copy.is_open());
  return copy;
}

Descriptor file_in_memory(const void* data, size_t bytes) {
  Descriptor file = moved_up(memfd_create("tilewright-worker", MFD_CLOEXEC));
  errno = EFBIG;  // For a short write.
  check(std::cmp_equal(write(file.number(), data, bytes), bytes));
  return file;
}

pid_t spawn(const Descriptor& socket, const Descriptor& progress) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, socket.number(), kSocket);
  posix_spawn_file_actions_adddup2(&actions, progress.number(), kProgress);
  // In a process group of its own, it does not take a Ctrl-C for a crash or a Ctrl-Z for a hang.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);

  std::string name = "tilewright-worker";
  const std::array<char*, 2> arguments = {name.data(), nullptr};
  const std::filesystem::path path = own_file().parent_path() / tilewright_worker_path;
  pid_t id = 0;
  const int error =
      posix_spawn(&id, path.c_str(), &actions, &attributes, arguments.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    refuse("cannot start {}, which runs the candidates: {}; check the installation",
           quote(path.string()), std::generic_category().message(error));
  }
  return id;
}

}  // namespace

WorkerProcess::WorkerProcess(std::function<void()> on_wait) {
  const WorkerProgress idle{-1, 0};
  const Descriptor page = file_in_memory(&idle, sizeof idle);
  void* mapped = mmap(nullptr, sizeof idle, PROT_READ, MAP_SHARED, page.number(), 0);
  check(mapped != MAP_FAILED);
  progress_ = {static_cast<WorkerProgress*>(mapped), [](void* at) { munmap(at, sizeof idle); }};

  std::array<int, 2> ends = {};
  check(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0);
  Descriptor ours(ends[0]);
  const Descriptor theirs = moved_up(ends[1]);
  const timeval limit = {0, static_cast<int>(kWaitSeconds * 1e6)};
  for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO}) {
    check(setsockopt(ours.number(), SOL_SOCKET, option, &limit, sizeof limit) == 0);
  }
  channel_ = std::make_unique<Channel>(std::move(ours), std::move(on_wait));
  id_ = spawn(theirs, page);
}

std::string WorkerProcess::end() {
  if (id_ == 0) return "";
  kill(id_, SIGKILL);
  int status = 0;
  while (waitpid(id_, &status, 0) < 0 && errno == EINTR) {
  }
  id_ = 0;
  if (WIFSIGNALED(status)) return strsignal(WTERMSIG(status));
  return std::generic_category().message(WEXITSTATUS(status));
}

}  // namespace tilewright::tuning

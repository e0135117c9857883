// The program. However a command ends, it ends with a message and one of four exit statuses.

#include <semaphore.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <new>
#include <thread>

#include "cli/commands.h"
#include "codegen/library/staged_files.h"
#include "codegen/workers.h"
#include "ir/error.h"

namespace tilewright {
namespace {

enum ExitStatus : uint8_t { kSuccess = 0, kRefused = 1, kWrongUsage = 2, kOurBug = 70 };

constexpr const char* kApology =
    "\nThis is a bug in Tilewright. Please report it, with the model and the command.";

void on_crash(int /*signal*/) {
  for (const std::string_view text : {"tilewright: internal error: a crash", kApology, "\n"}) {
    if (write(STDERR_FILENO, text.data(), text.size()) < 0) break;
  }
  _exit(kOurBug);
}

sem_t must_end;
std::atomic<int> ending_signal;

/// Files cannot be removed safely from a signal handler, so a thread waits to do it.
void clean_up_when_terminated() {
  sem_init(&must_end, 0, 0);
  std::thread([] {
    while (sem_wait(&must_end) != 0) continue;
    StagedFiles::abandon_all();
    std::signal(ending_signal, SIG_DFL);
    std::raise(ending_signal);
    _exit(kRefused);  // The first process of a container outlives its own signal.
  }).detach();
  const auto wake = [](int signal) {
    ending_signal = signal;
    sem_post(&must_end);
  };
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    if (std::signal(signal, wake) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
}

void handle_signals() {
  clean_up_when_terminated();
  // A closed pipe or a limit on file size then shows as a write that fails.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  struct sigaction action = {};
  action.sa_handler = on_crash;
  action.sa_flags = SA_ONSTACK;
  for (const int signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGABRT}) {
    sigaction(signal, &action, nullptr);
  }
}

ExitStatus fail(ExitStatus status, const char* kind, const char* text, const char* advice = "") {
  std::fprintf(stderr, "tilewright: %s: %s%s\n", kind, text, advice);
  return status;
}

ExitStatus run_program(int count, const char* const* arguments) {
  try {
    run_on_large_stack([&] { execute(parse_command_line(count, arguments)); });
    return kSuccess;
  } catch (const UsageError& error) {
    return fail(kWrongUsage, "wrong usage", error.what(), "\nSee --help.");
  } catch (const UserError& error) {
    return fail(kRefused, "error", error.what());
  } catch (const std::filesystem::filesystem_error& error) {
    return fail(kRefused, "error", error.what());
  } catch (const std::bad_alloc&) {
    return fail(kRefused, "error", "there is not enough memory; free some, or use smaller sizes");
  } catch (const std::exception& error) {
    return fail(kOurBug, "internal error", error.what(), kApology);
  }
}

}  // namespace
}  // namespace tilewright

int main(int count, char** arguments) {
  tilewright::handle_signals();
  return tilewright::run_program(count, arguments);
}

// The identifiers of one kernel, and which of them a function has used.
//
// A user's name is cut short and given a prefix: `t_` for a tensor, `i_` for a loop and `n_` for a
// size. So it cannot be a keyword, a macro, or a name of libc or of the runtime.
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "ir/buffer.h"

namespace tilewright::c {

class Names {
 public:
  /// What a function uses, in the order of first use.
  struct Uses {
    std::vector<Buffer> read;
    std::vector<Buffer> written;
    std::vector<Var> vars;
  };

  /// These note the use.
  std::string read(const Buffer& buffer);
  std::string written(const Buffer& buffer);
  std::string read(const Var& var);

  int read_count(const Buffer& buffer) { return read_counts_[buffer]; }

  std::string of(const Buffer& buffer);
  std::string of(const Var& var);
  std::string temporary() { return "v" + std::to_string(++temporaries_); }

  /// Runs `write`, and returns what it used. That does not count as used outside it.
  template <typename Write>
  Uses uses_of(const Write& write) {
    Uses outer = std::exchange(uses_, {});
    write();
    return std::exchange(uses_, std::move(outer));
  }

 private:
  std::string identifier(int64_t id, std::string_view prefix, const std::string& name);

  NameSupply supply_;
  std::unordered_map<int64_t, std::string> by_id_;
  std::unordered_map<Buffer, int> read_counts_;
  int temporaries_ = 0;
  Uses uses_;
};

}  // namespace tilewright::c

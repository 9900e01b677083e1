#pragma once

#include <array>
#include <atomic>
#include <optional>

#include "core/error.h"

namespace foothill::runtime {

// The aclSysParamOpt switches. They are only remembered: results are always deterministic.
class Options {
 public:
  void set(int option, int64_t value) {
    std::atomic<State>& state = at(option);
    if (value != 0 && value != 1) {
      fail(ACL_ERROR_INVALID_PARAM, "value is {}, but must be 0 or 1.", value);
    }
    state = value == 1 ? State::on : State::off;
  }

  std::optional<int64_t> get(int option) {
    const State state = at(option);
    if (state == State::unset) return {};
    return state == State::on ? 1 : 0;
  }

  void clear() {
    for (std::atomic<State>& state : states_) state = State::unset;
  }

 private:
  enum class State : uint8_t { unset, off, on };

  std::atomic<State>& at(int option) {
    if (option < 0 || option > ACL_OPT_STRONG_CONSISTENCY) {
      fail(ACL_ERROR_INVALID_PARAM, "opt is {}, but must be an aclSysParamOpt, from 0 to 2.",
           option);
    }
    return states_[option];
  }

  std::array<std::atomic<State>, ACL_OPT_STRONG_CONSISTENCY + 1> states_{};
};

}  // namespace foothill::runtime

#pragma once

#include <csignal>

namespace inferry {

/// Gives this thread its signal stack back. Each of OpenVINO's cores sets one of its own, and
/// leaves it dangling unless the cores end in reverse order on the same thread. The next Ctrl-C
/// then crashes.
class KeptSignalStack {
 public:
  KeptSignalStack() { sigaltstack(nullptr, &stack_); }
  KeptSignalStack(const KeptSignalStack&) = delete;
  KeptSignalStack& operator=(const KeptSignalStack&) = delete;
  ~KeptSignalStack() {
    if (sigaltstack(&stack_, nullptr) == 0) return;
    // It is too small now that AMX is on, and none is safer than one that will be freed.
    stack_.ss_flags = SS_DISABLE;
    sigaltstack(&stack_, nullptr);
  }

 private:
  stack_t stack_{};
};

}  // namespace inferry

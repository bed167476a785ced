#pragma once

#include "support.hpp"

namespace forepanel::bindings {

/// Reports to a Python callable or None, which the caller keeps alive.
inline Monitor::Progress progress_to(nb::handle progress) {
  if (progress.is_none()) return {};
  return [progress](std::string_view stage, double fraction) {
    const InPython gil;
    progress(stage, fraction);
  };
}

}  // namespace forepanel::bindings

#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "forepanel/panel/model.hpp"

namespace forepanel {

/// Why a model left out a series.
struct Failure {
  std::size_t series = 0;
  ErrorCode code = ErrorCode::fit_failed;
  std::string reason;
};

using Failures = std::vector<Failure>;

/// Runs `task` on the `series` of `panel`, and again without those that it rejects, until it
/// succeeds or none is left. Returns the series on which it succeeded.
///
/// Bad options and interruptions are not a series' fault, so those errors pass through.
std::vector<std::size_t> attempt(
    const Panel& panel, std::vector<std::size_t> series, Failures& failures,
    const std::function<void(const Panel& chosen, const std::vector<std::size_t>& series)>& task);

/// Fits a shared model to those series of `panel` that it accepts; null if there are none.
[[nodiscard]] FittedPtr fit_accepted(const Model& model, const Panel& panel, Failures& failures);

}  // namespace forepanel

#pragma once

#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "forepanel/core/text.hpp"
#include "forepanel/core/value.hpp"

namespace forepanel {

/// What went wrong. Each front end maps these to its own errors in one place.
enum class ErrorCode : std::uint8_t {
  invalid_argument,      ///< A bad option, shape or range.
  invalid_data,          ///< Rows that do not form a panel, or values that cannot be used.
  too_short,             ///< Some series have too few values.
  fit_failed,            ///< A model could not be fitted to some series.
  unsupported,           ///< A model, forecast or build lacks what was asked of it.
  calibration,           ///< A calibration is missing or cannot be used this way.
  insufficient_samples,  ///< Too few errors for the requested coverage.
  misaligned,            ///< Forecasts that cannot be compared.
  corrupt_file,          ///< Saved state that is damaged, foreign or newer.
  io,                    ///< The file system refused.
  cancelled,             ///< A `Monitor` stopped the work.
};

/// The only exception that the library throws on purpose.
///
/// A message names the cause, the place and the way out. It writes options as `name` or
/// `name=value` in backticks, which the command respells as flags.
struct Error : std::runtime_error {
  Error(ErrorCode c, const std::string& message, std::vector<std::size_t> s = {})
      : std::runtime_error(message), code(c), series(std::move(s)) {}

  ErrorCode code;
  std::vector<std::size_t> series;  ///< Every offender's position in the panel, ascending.
  std::vector<std::string> ids;     ///< The offenders' ids, where known.
  Value::Map details;               ///< Facts for programs, such as `required` or `reason`.
};

/// Throws an `Error` whose message joins `parts`.
template <class... Parts>
[[noreturn]] void fail(ErrorCode code, const Parts&... parts) {
  throw Error(code, concat(parts...));
}

/// Throws `invalid_argument` unless `condition` holds.
template <class... Parts>
void require(bool condition, const Parts&... parts) {
  if (!condition) fail(ErrorCode::invalid_argument, parts...);
}

}  // namespace forepanel

#pragma once

// What is shared between series may serve a cutoff only if it was learned from rows up to it.
// A moment puts the rows of all series in one order: it is their date or, as integer time is
// each series' own clock, the distance from the series' end.

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "forepanel/panel/panel.hpp"

namespace forepanel {

/// The moment of the last of a series' first `rows` rows.
[[nodiscard]] Time moment_after(const Panel& panel, std::size_t series, std::size_t rows);

/// How many rows of a series are known at `moment`.
[[nodiscard]] std::size_t rows_known(const Panel& panel, std::size_t series, Time moment);

/// Every series cut to the rows known at `moment`; some may be left with none.
[[nodiscard]] Panel known_at(const Panel& panel, Time moment);

/// Series with similar ends.
struct Era {
  Time moment = 0;                  ///< The earliest of their ends.
  std::vector<std::size_t> series;  ///< Ascending.
};

/// A few eras, oldest first, placed so that the series' ends are as near their era as can be.
/// Series that end before the first era are in none. Only the dates matter, never the values.
[[nodiscard]] std::vector<Era> find_eras(const Panel& panel, std::size_t horizon);

/// The position of the latest of the ascending `moments` that is not after `cutoff`.
[[nodiscard]] std::optional<std::size_t> latest_until(std::span<const Time> moments, Time cutoff);

}  // namespace forepanel

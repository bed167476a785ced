#pragma once

// How models that read a window of recent values deal with its gaps, zeros and spikes.

#include <cstddef>
#include <span>
#include <vector>

namespace forepanel {

/// Whether more than 30% of the values are zero, as in intermittent demand.
[[nodiscard]] bool is_sparse(std::span<const double> y);

/// Appends `values` to `filled`. A missing one repeats the value a season before it, or else the
/// last one, so no later value is read. Those before the first value are dropped.
void append_filled(std::vector<double>& filled, std::span<const double> values, std::size_t season);

/// Drops all but the last `count` values.
void keep_last(std::vector<double>& values, std::size_t count);

/// Replaces the highest or the lowest value if it lies further from all others than three times
/// their range. The last value may start a new level, so it is only cut to that distance.
/// Nothing changes in a sparse series, or in one that is too short to show a peak twice.
void remove_spikes(std::span<double> y, std::size_t season);

}  // namespace forepanel

#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "forepanel/panel/panel.hpp"
#include "forepanel/pipeline/options.hpp"

namespace forepanel {

/// The sample ends with the series that gives it so many rows.
inline constexpr std::size_t most_sample_rows = 20'000'000;

/// Series teach the job in the order of this. It depends on nothing but the id and the seed.
[[nodiscard]] std::uint64_t sample_rank(std::uint64_t key, std::int64_t seed);

/// The most series that teach: a few thousand, and fewer at a long horizon.
[[nodiscard]] std::size_t sample_size(const RunOptions& options);

/// The series of a panel, split by whether they teach the job.
struct Sample {
  std::vector<std::size_t> teachers;  ///< By rank, so that the panel's order does not matter.
  std::vector<std::size_t> others;    ///< Ascending.
  std::uint64_t limit = UINT64_MAX;   ///< The highest rank that teaches.

  [[nodiscard]] static Sample of(const Panel& panel, const RunOptions& options);

  /// For series that another part has taught.
  [[nodiscard]] static Sample none_of(const Panel& panel);
};

}  // namespace forepanel

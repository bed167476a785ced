#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "forepanel/core/value.hpp"
#include "forepanel/panel/panel.hpp"
#include "forepanel/pipeline/options.hpp"

namespace forepanel {

/// More backtest windows add little to the weights or the bounds.
inline constexpr std::size_t most_windows = 20;

/// One member of the combination.
struct Candidate {
  std::string label;  ///< Its row on the leaderboard; normally the model's name.
  std::string model;
  Value::Map options;
  std::size_t n_fits = 1;  ///< Over the backtests; in between it advances.
};

struct Roster {
  std::vector<Candidate> candidates;  ///< The most dependable first. `naive` takes any series.
  std::size_t n_windows = 0;          ///< The most that are worth their time.
  std::vector<std::string> reasons;   ///< Sentences on what the panel's shape decided.
};

/// The members for `preset`.
///
/// `early` holds the rows up to the first cutoff, so the choice sees no outcome of a backtest.
/// `seasons` ascend. If there are covariates or holidays, at least one member can read them.
[[nodiscard]] Roster default_roster(const Panel& early, std::size_t horizon,
                                    std::span<const int> seasons, RunOptions::Preset preset,
                                    bool has_holidays = false);

}  // namespace forepanel

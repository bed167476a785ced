#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "forepanel/backtest/plan.hpp"
#include "forepanel/panel/model.hpp"
#include "forepanel/pipeline/options.hpp"

namespace forepanel {

/// A model of the combination.
struct Member {
  std::string label;  ///< Its row on the leaderboard.
  ModelPtr model;
  std::size_t refit_every = 1;  ///< Backtest windows from one fit to the next.

  /// Whether the job passes covariates and holidays on to it.
  [[nodiscard]] bool reads_covariates() const;
};

/// What the job will try. It follows from the options, the sample's dates and lengths, and the
/// sample's values before the first cutoff.
struct Setup {
  std::vector<Member> members;
  Plan plan;             ///< Its horizon is shorter than the job's on a short panel.
  std::size_t step = 1;  ///< The least between two of the plan's cutoffs.
  /// The first windows only give the weights a start. They are neither scored nor calibrated on.
  std::size_t n_warm_up = 0;
  std::vector<int> seasons;          ///< Shortest first; empty if there is none.
  bool was_searched = false;         ///< Whether the first season came from the values.
  std::vector<std::string> choices;  ///< What was chosen and why, in sentences.
  std::vector<std::string> flags;    ///< See `flag_columns`.

  [[nodiscard]] static Setup choose(const Panel& sample, const RunOptions& options);

  [[nodiscard]] int season_length() const { return seasons.empty() ? 1 : seasons[0]; }

  void save(Writer& writer) const;
  [[nodiscard]] static Setup load(Reader& reader);
};

}  // namespace forepanel

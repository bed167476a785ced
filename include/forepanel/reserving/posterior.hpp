#pragma once

// What every sampled model shares: options, draws, diagnostics, and the gates that judge them.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "forepanel/core/array.hpp"
#include "forepanel/core/options.hpp"
#include "forepanel/core/table.hpp"

namespace forepanel {

/// A model lists these among its own by `SamplerOptions::options(self.sampler, visit)`.
struct SamplerOptions {
  int chains = 4;
  int iter_warmup = 1000;
  int iter_sampling = 2500;
  std::int64_t seed = 0;
  double target_accept = 0.9;
  int max_treedepth = 10;
  int thin = 1;  ///< Transitions for each draw that is kept; a refit raises it.

  /// The options of any Markov chain.
  static void chain_options(auto& self, auto&& visit) {
    visit("chains", self.chains, between(1, 32), "Independent chains.");
    visit("iter_warmup", self.iter_warmup, between(20, 100'000),
          "Draws that each chain discards first.");
    visit("iter_sampling", self.iter_sampling, between(100, 50'000),
          "Draws that each chain keeps.");
    visit("seed", self.seed, at_least(0), "Seed of the draws.");
  }

  /// Those, and the options of NUTS.
  static void options(auto& self, auto&& visit) {
    chain_options(self, visit);
    visit("target_accept", self.target_accept, strictly_between(0, 1),
          "Acceptance rate that the step size is tuned to.");
    visit("max_treedepth", self.max_treedepth, between(1, 15),
          "Doublings of a trajectory, at most.");
  }
};

/// What a sampler returns.
struct ChainDraws {
  std::string sampler;                       ///< Such as "nuts" or "gibbs".
  Array<double, 2> values;                   ///< (chain x draw, quantity), one chain after another
  std::optional<std::size_t> n_judged;       ///< The gates judge this many columns; empty for all.
  std::optional<std::uint64_t> divergences;  ///< After warm-up; empty unless Hamiltonian.
  std::optional<std::uint64_t> depth_hits;   ///< Likewise.
};

/// How well chains of one quantity have mixed (Vehtari et al. 2021). A constant gives NaN.
struct ChainMixing {
  double rhat = not_a_number;  ///< Split and rank-normalised; the worse of bulk and folded.
  double ess_bulk = not_a_number;
  double ess_tail = not_a_number;
};

/// The worst of each diagnostic over the first `n_columns` of `values` (chain x draw, quantity).
/// Constant columns are passed over; a value that is not finite gives an infinite R-hat.
[[nodiscard]] ChainMixing worst_mixing(View<const double, 2> values, std::size_t chains,
                                       std::size_t n_columns);

/// The Monte Carlo standard error of the mean of `values` (chain x draw).
[[nodiscard]] double monte_carlo_error(std::span<const double> values, std::size_t chains);

/// Draws that have passed the gates.
struct Posterior {
  ChainDraws draws;
  SamplerOptions settings;  ///< Of the run that passed.
  ChainMixing mixing;
  int refits = 0;
  double runtime_s = 0;

  /// The entries of `convergence()`. The last column of `ultimates` (draw, origin + 1) is the
  /// total.
  [[nodiscard]] Value::Map convergence(View<const double, 2> ultimates) const;

  /// The columns of the draws under their names.
  [[nodiscard]] Table named(const std::vector<std::string>& names) const;

  /// A copy of what was loaded, for a model that records `n_quantities`.
  /// @throws Error with code `corrupt_file` if the draws have another shape.
  [[nodiscard]] Posterior restored(std::size_t n_quantities) const;

  static void fields(auto& self, auto&& visit) {
    visit("sampler", self.draws.sampler);
    visit("values", self.draws.values);
    visit("divergences", self.draws.divergences);
    visit("depth_hits", self.draws.depth_hits);
    visit("chains", self.settings.chains);
    visit("seed", self.settings.seed);
    visit("thin", self.settings.thin);
    visit("rhat", self.mixing.rhat);
    visit("ess_bulk", self.mixing.ess_bulk);
    visit("ess_tail", self.mixing.ess_tail);
    visit("refits", self.refits);
    visit("runtime_s", self.runtime_s);
  }
};

/// Runs `sample` and judges its draws: R-hat at most 1.05, bulk ESS at least 100, and at most 0.2%
/// of transitions divergent. A miss is run again, twice at most, with a longer warm-up, thinning
/// and a smaller step. `sample` must honour `thin`; the number of draws never changes.
/// @throws Error with code `fit_failed` if the last run misses too.
[[nodiscard]] Posterior sample_until_converged(
    const SamplerOptions& options, const std::function<ChainDraws(const SamplerOptions&)>& sample);

}  // namespace forepanel

#include "forepanel/reserving/posterior.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <vector>

#include "forepanel/core/archive.hpp"

namespace forepanel {
namespace {

constexpr double max_rhat = 1.05;
constexpr double min_ess = 100;
constexpr double max_divergent_share = 0.002;
constexpr int max_refits = 2;

double divergent_share(const Posterior& posterior) {
  return static_cast<double>(posterior.draws.divergences.value_or(0)) /
         (static_cast<double>(posterior.draws.values.extent(0)) * posterior.settings.thin);
}

std::string rounded(double value, double unit) {
  return format_number(std::round(value * unit) / unit);
}

/// The gates that a run missed, in words.
std::vector<std::string> missed_gates(const Posterior& posterior) {
  const ChainMixing& mixing = posterior.mixing;
  if (std::isnan(mixing.rhat)) return {"the chains never moved"};
  std::vector<std::string> missed;
  if (mixing.rhat > max_rhat) {
    missed.push_back(
        concat("R-hat is ", rounded(mixing.rhat, 1000), " (at most ", max_rhat, " passes)"));
  }
  if (mixing.ess_bulk < min_ess) {
    missed.push_back(concat("the bulk effective sample size is ", std::floor(mixing.ess_bulk),
                            " (at least ", min_ess, " passes)"));
  }
  if (divergent_share(posterior) > max_divergent_share) {
    missed.push_back(concat(rounded(100 * divergent_share(posterior), 100),
                            "% of transitions diverged (at most ", 100 * max_divergent_share,
                            "% passes)"));
  }
  return missed;
}

SamplerOptions stricter(SamplerOptions options) {
  options.iter_warmup *= 2;
  options.thin *= 2;
  options.target_accept = 1 - (1 - options.target_accept) / 5;
  options.max_treedepth = std::min(options.max_treedepth + 2, 15);
  return options;
}

Value or_null(double number) { return std::isfinite(number) ? Value(number) : Value(); }

}  // namespace

Value::Map Posterior::convergence(View<const double, 2> ultimates) const {
  std::vector<double> totals(ultimates.extent(0));
  for (std::size_t draw = 0; draw < totals.size(); ++draw) totals[draw] = ultimates[draw].back();
  const auto chains = static_cast<std::size_t>(settings.chains);
  const bool is_hamiltonian = draws.divergences.has_value();
  return {
      {"max_rhat", or_null(mixing.rhat)},
      {"min_ess_bulk", or_null(mixing.ess_bulk)},
      {"min_ess_tail", or_null(mixing.ess_tail)},
      {"divergences", is_hamiltonian ? Value(*draws.divergences) : Value()},
      {"divergence_frac", is_hamiltonian ? Value(divergent_share(*this)) : Value()},
      {"n_draws", draws.values.extent(0)},
      {"runtime_s", runtime_s},
      {"sampler", draws.sampler},
      {"seed", settings.seed},
      {"depth_limit_hits", draws.depth_hits ? Value(*draws.depth_hits) : Value()},
      {"mcse_total", or_null(monte_carlo_error(totals, chains))},
      {"refits", refits},
  };
}

Table Posterior::named(const std::vector<std::string>& names) const {
  Table table;
  for (std::size_t k = 0; k < names.size(); ++k) {
    std::vector<double> column(draws.values.extent(0));
    for (std::size_t draw = 0; draw < column.size(); ++draw) column[draw] = draws.values(draw, k);
    table.add_reals(names[k], std::move(column));
  }
  return table;
}

Posterior Posterior::restored(std::size_t n_quantities) const {
  const std::size_t n_draws = draws.values.extent(0);
  const auto chains = static_cast<std::size_t>(settings.chains);
  require_intact(settings.chains > 0 && settings.thin > 0 && n_draws >= 4 * chains &&
                 n_draws % chains == 0 && draws.values.extent(1) == n_quantities);
  require_intact(
      std::ranges::all_of(draws.values.flat(), [](double x) { return std::isfinite(x); }));
  return *this;
}

Posterior sample_until_converged(const SamplerOptions& options,
                                 const std::function<ChainDraws(const SamplerOptions&)>& sample) {
  const auto started = std::chrono::steady_clock::now();
  Posterior posterior{.settings = options};
  while (true) {
    posterior.draws = sample(posterior.settings);
    const Array<double, 2>& values = posterior.draws.values;
    posterior.mixing = worst_mixing(values, static_cast<std::size_t>(options.chains),
                                    posterior.draws.n_judged.value_or(values.extent(1)));
    const std::vector<std::string> missed = missed_gates(posterior);
    if (missed.empty()) break;
    if (posterior.refits == max_refits) {
      fail(ErrorCode::fit_failed, "the sampler did not converge, even in ", max_refits,
           " stricter refits: ", list_items(missed, missed.size()),
           "; raise `iter_sampling` or `iter_warmup`, or choose another model");
    }
    ++posterior.refits;
    posterior.settings = stricter(posterior.settings);
  }
  posterior.runtime_s =
      std::chrono::duration<double>(std::chrono::steady_clock::now() - started).count();
  return posterior;
}

}  // namespace forepanel

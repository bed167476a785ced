#include "forepanel/reserving/odp.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <memory>
#include <utility>

#include "forepanel/core/parallel.hpp"
#include "forepanel/core/variates.hpp"
#include "reserving/odp_estimate.hpp"
#include "reserving/overdispersed.hpp"

namespace forepanel {
namespace {

constexpr double prior_variance = 10;

/// The root of `x + exp(x) = z`, roughly.
double log_wright_omega(double z) {
  double x = z > 1 ? std::log(z) : std::min(z, 0.0);
  double power = z > 1 ? z : std::exp(x);
  while (true) {
    const double step = (x + power - z) / (1 + power);
    x -= step;
    if (std::isnan(step) || std::abs(step) < 0.05) return x;
    power = std::exp(x);
  }
}

/// An exact draw from `exp(count x - rate exp(x))` times a normal density. Both factors are
/// log-concave, so replacing the flatter one by its tangent near the mode gives an envelope for
/// rejection: a log-gamma density where the data are strong, a normal one where they are weak.
double draw_log_effect(Random& random, double count, double rate, double mean, double variance) {
  const double offset = std::log(rate * variance);
  const double log_strength = log_wright_omega(offset + mean + count * variance);
  const double mode = log_strength - offset;
  if (!std::isfinite(mode)) return not_a_number;
  const auto accepts = [&](double gap) {
    const double u = random.uniform();
    return u < 1 - gap || u < std::exp(-gap);
  };
  if (log_strength > 0) {
    const double shape = count - (mode - mean) / variance;
    while (true) {
      const double x = std::log(draw_gamma(random, shape) / rate);
      if (std::isnan(x) || accepts((x - mode) * (x - mode) / (2 * variance))) return x;
    }
  }
  const double expected = rate * std::exp(mode);
  while (true) {
    const double x = mean + variance * (count - expected) + std::sqrt(variance) * random.normal();
    if (accepts(expected * (std::expm1(x - mode) - (x - mode)))) return x;
  }
}

/// A Gibbs sampler over the logs of all effects: `c + alpha` for an origin, `beta` for a step.
/// Leaving the first of each free, and only then subtracting it, removes the correlation that a
/// fixed corner would bring.
class OdpChain {
 public:
  OdpChain(const OdpMargins& margins, const OdpEstimate& estimate, std::vector<double> premium,
           Random random)
      : margins_(margins),
        // An exact fit has no dispersion; this floor keeps the logs of empty steps finite.
        phi_(std::max(estimate.phi, 1e-20 * margins.total)),
        random_(random),
        scales_(std::move(premium)),
        logs_(margins.size()),
        effects_(margins.size()) {
    scales_.resize(margins.size(), 1);
    for (std::size_t k = 0; k < logs_.size(); ++k) {
      const double start =
          std::max(estimate.effects[k], 0.1 * phi_ / margins.exposure(k, estimate.effects));
      const double spread = 2 / std::sqrt(1 + margins.totals[k] / phi_);
      set(k, std::log(start / scales_[k]) + spread * random_.normal());
    }
  }

  void advance(int sweeps) {
    const std::size_t n = margins_.n_origins;
    for (int sweep = 0; sweep < sweeps; ++sweep) {
      update(0, n, logs_[n]);
      update(n, logs_.size(), logs_[0]);
      if (std::abs(logs_[n]) < 5) continue;
      // Nothing restrains a shift from all steps to all origins, so undo it before it overflows.
      const double shift = logs_[n];
      for (std::size_t k = 0; k < logs_.size(); ++k) set(k, logs_[k] + (k < n ? shift : -shift));
    }
  }

  /// Writes `c`, then `alpha` and `beta` from the second of each.
  void record(std::span<double> row) const {
    const std::size_t n = margins_.n_origins;
    row[0] = logs_[0] + logs_[n];
    for (std::size_t k = 1; k < n; ++k) row[k] = logs_[k] - logs_[0];
    for (std::size_t k = n + 1; k < logs_.size(); ++k) row[k - 1] = logs_[k] - logs_[n];
  }

 private:
  void set(std::size_t k, double log_effect) {
    logs_[k] = log_effect;
    effects_[k] = scales_[k] * std::exp(log_effect);
  }

  /// Redraws all origins or all steps. The first is in the prior of each other one, and of `c`.
  void update(std::size_t first, std::size_t end, double other_first) {
    const auto redraw = [&](std::size_t k, double mean, double variance) {
      const double rate = scales_[k] * margins_.exposure(k, effects_) / phi_;
      set(k, draw_log_effect(random_, margins_.totals[k] / phi_, rate, mean, variance));
    };
    double sum = -other_first;
    for (std::size_t k = first + 1; k < end; ++k) {
      redraw(k, logs_[first], prior_variance);
      sum += logs_[k];
    }
    const auto count = static_cast<double>(end - first);
    redraw(first, sum / count, prior_variance / count);
  }

  const OdpMargins& margins_;
  double phi_;
  Random random_;
  std::vector<double> scales_;  ///< (effect): premium for an origin, 1 for a step
  std::vector<double> logs_;
  std::vector<double> effects_;
};

class OdpFit final : public OverdispersedFit {
 public:
  OdpFit(const LossCohort& cohort, OdpEstimate estimate, std::vector<double> premium,
         Posterior posterior)
      : OverdispersedFit(cohort, estimate.phi, posterior.settings.seed),
        estimate_(std::move(estimate)),
        premium_(std::move(premium)),
        posterior_(std::move(posterior)) {}

  [[nodiscard]] Table parameters() const override {
    std::vector<std::string> names{"c"};
    for (std::size_t w = 2; w <= cohort().n_origins(); ++w) {
      names.push_back(concat("alpha[", w, "]"));
    }
    for (std::size_t d = 2; d <= cohort().n_steps(); ++d) names.push_back(concat("beta[", d, "]"));
    return posterior_.named(names);
  }

  [[nodiscard]] const Posterior* posterior() const override { return &posterior_; }

  [[nodiscard]] Value::Map diagnostics() const override {
    Value::Map map = posterior_.convergence(predict());
    map.emplace_back("phi", phi());
    map.emplace_back("analytic_reserve", estimate_.reserve);
    map.emplace_back("analytic_se", estimate_.se);
    return map;
  }

 private:
  [[nodiscard]] std::size_t n_draws() const override { return posterior_.draws.values.extent(0); }

  [[nodiscard]] Expect expectations() const override {
    return std::bind_front(&OdpFit::expect, this);
  }

  void expect(std::size_t draw, std::span<double> levels, std::span<double> shares) const {
    const std::size_t n = levels.size();
    shares.back() = 0;
    if (phi() == 0) {
      std::copy_n(estimate_.effects.data(), n, levels.begin());
      std::copy_n(estimate_.effects.data() + n, shares.size() - 1, shares.begin());
      return;
    }
    const auto row = posterior_.draws.values[draw];
    for (std::size_t w = 0; w < n; ++w) {
      levels[w] = premium_[w] * std::exp(row[0] + (w == 0 ? 0 : row[w]));
    }
    shares[0] = 1;
    for (std::size_t d = 1; d + 1 < shares.size(); ++d) shares[d] = std::exp(row[n + d - 1]);
  }

  OdpEstimate estimate_;
  std::vector<double> premium_;
  Posterior posterior_;
};

}  // namespace

ReservePtr EnglandVerrallOdp::fit(const LossCohort& cohort, const Posterior* saved) const {
  require_rising_losses(cohort);
  if (!cohort.premium.empty()) cohort.require_premium();
  const OdpMargins margins(cohort);
  OdpEstimate estimate = estimate_odp(cohort, margins);
  std::vector<double> premium = cohort.premium;
  premium.resize(cohort.n_origins(),
                 (margins.total + estimate.reserve) / static_cast<double>(cohort.n_origins()));

  const auto sample = [&](const SamplerOptions& settings) {
    const auto chains = static_cast<std::size_t>(settings.chains);
    const auto length = static_cast<std::size_t>(settings.iter_sampling);
    ChainDraws draws;
    draws.sampler = "gibbs";
    draws.values = Array<double, 2>::uninitialized({chains * length, margins.size() - 1});
    parallel_for(chains, [&](std::size_t c) {
      const Random random(static_cast<std::uint64_t>(settings.seed), stable_hash(cohort.name), c);
      OdpChain chain(margins, estimate, premium, random);
      chain.advance(settings.iter_warmup);
      for (std::size_t draw = 0; draw < length; ++draw) {
        if (draw % 256 == 0) checkpoint();
        chain.advance(settings.thin);
        chain.record(draws.values[c * length + draw]);
      }
    });
    return draws;
  };
  Posterior posterior = saved != nullptr ? saved->restored(margins.size() - 1)
                                         : sample_until_converged(sampler, sample);
  return std::make_shared<OdpFit>(cohort, std::move(estimate), std::move(premium),
                                  std::move(posterior));
}

}  // namespace forepanel

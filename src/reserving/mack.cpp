#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "forepanel/core/parallel.hpp"
#include "forepanel/core/variates.hpp"
#include "forepanel/reserving/chain_ladder.hpp"
#include "reserving/development.hpp"

namespace forepanel {
namespace {

/// Each origin is known from its first step on, no further than the origin before it, and is not
/// negative where a known step starts.
void require_staircase(const LossCohort& cohort) {
  if (cohort.n_steps() < 2) fail(ErrorCode::too_short, "mack needs losses at two ages or more");
  std::size_t deepest = cohort.n_steps();
  for (std::size_t origin = 0; origin < cohort.n_origins(); ++origin) {
    const std::size_t latest = required_latest_step(cohort, origin);
    if (latest > std::exchange(deepest, latest)) {
      fail(ErrorCode::invalid_data, cohort.describe(origin, latest),
           " is known but the origin before it is not, so this is no run-off triangle; "
           "chain_ladder accepts it");
    }
    for (std::size_t step = 0; step < latest; ++step) {
      const double loss = cohort.losses(origin, step);
      if (loss >= 0) continue;
      fail(ErrorCode::invalid_data, cohort.describe(origin, step), " is ",
           std::isnan(loss) ? "unknown" : concat("negative (", loss, ")"),
           ", which mack cannot use; chain_ladder can");
    }
  }
}

/// The variance of each step that has several link ratios; NaN for the others.
std::vector<double> observed_variances(const LossCohort& cohort, const Development& development) {
  std::vector<double> variances(development.factors.size(), not_a_number);
  for (std::size_t step = 0; step < variances.size(); ++step) {
    double squares = 0;
    double count = 0;
    for (const std::size_t origin : development.pairs[step]) {
      const double before = cohort.losses(origin, step);
      if (before <= 0) continue;
      const double error = cohort.losses(origin, step + 1) - development.averages[step] * before;
      squares += error * error / before;
      count += 1;
    }
    if (count >= 2) {
      variances[step] = squares / (count - 1);
    } else if (development.pairs[step].size() >= 2 && count == 1) {
      fail(ErrorCode::invalid_data, "the step from ", cohort.lag(step),
           " months starts from a positive loss in only one of its origins, so it has no "
           "variance; chain_ladder needs none");
    }
  }
  return variances;
}

/// The least-squares line through the logarithms of the positive variances, if there are two.
std::optional<std::pair<double, double>> log_line(const std::vector<double>& variances) {
  double n = 0;
  double x = 0;
  double y = 0;
  double xx = 0;
  double xy = 0;
  for (std::size_t step = 0; step < variances.size(); ++step) {
    if (!(variances[step] > 0)) continue;
    const auto at = static_cast<double>(step);
    n += 1;
    x += at;
    y += std::log(variances[step]);
    xx += at * at;
    xy += at * std::log(variances[step]);
  }
  if (n < 2) return std::nullopt;
  const double slope = (n * xy - x * y) / (n * xx - x * x);
  return std::pair((y - slope * x) / n, slope);
}

void extrapolate(std::vector<double>& variances, Mack::SigmaRule rule) {
  const auto line = rule == Mack::SigmaRule::log_linear ? log_line(variances) : std::nullopt;
  for (std::size_t step = 0; step < variances.size(); ++step) {
    if (!std::isnan(variances[step])) continue;
    if (line) {
      variances[step] = std::exp(line->first + line->second * static_cast<double>(step));
    } else if (step > 0) {
      const double b = variances[step - 1];
      const double a = step > 1 && !std::isnan(variances[step - 2]) ? variances[step - 2] : b;
      variances[step] = a == 0 ? 0 : std::min({b * b / a, a, b});
    }
  }
}

class MackFit final : public ReserveFit {
 public:
  MackFit(Mack config, const LossCohort& cohort)
      : config_(std::move(config)),
        cohort_(cohort),
        development_(Development::of(cohort, config_)),
        variances_(observed_variances(cohort, development_)),
        reserves_(development_.project(cohort)) {
    extrapolate(variances_, config_.sigma_rule);
    for (std::size_t origin = 0; origin < cohort.n_origins(); ++origin) {
      latest_.push_back(required_latest_step(cohort, origin));
    }
    obstacle_ = find_obstacle();
    if (!obstacle_) add_errors();
  }

  [[nodiscard]] Reserves reserves() const override { return reserves_; }

  [[nodiscard]] Array<double, 2> predict() const override {
    if (obstacle_) fail(ErrorCode::unsupported, "there are no draws: ", *obstacle_);
    const std::size_t n = latest_.size();
    const auto fill = [&](std::span<const double> factors, Random& random, std::span<double> out) {
      std::copy_n(reserves_.latest.begin(), n, out.begin());
      // Step by step, so that no variate has to wait for the one before it.
      for (std::size_t step = latest_.back(); step < factors.size(); ++step) {
        for (std::size_t origin = 0; origin < n; ++origin) {
          if (latest_[origin] > step) continue;
          out[origin] = develop(out[origin], factors[step], variances_[step], random);
        }
      }
      out[n] = 0;
      for (double& loss : out.first(n)) out[n] += loss *= development_.tail;
    };
    return simulate(n + 1, fill);
  }

  [[nodiscard]] Array<double, 2> predict_at(std::span<const LossCell> cells) const override {
    if (obstacle_) fail(ErrorCode::invalid_data, "there are no draws: ", *obstacle_);
    for (const LossCell& cell : cells) {
      require(cell.step >= 1 && cell.step < cohort_.n_steps() && cell.prev_value >= 0,
              "mack predicts a cell from a loss of at least 0 one step earlier");
    }
    return simulate(
        cells.size(), [&](std::span<const double> factors, Random& random, std::span<double> out) {
          for (std::size_t k = 0; k < cells.size(); ++k) {
            const std::size_t step = cells[k].step - 1;
            out[k] = develop(cells[k].prev_value, factors[step], variances_[step], random);
          }
        });
  }

  [[nodiscard]] std::vector<LossCell> training_cells() const override {
    return cohort_.known_cells();
  }

  [[nodiscard]] Table parameters() const override {
    Table table = development_.table(cohort_);
    for (std::size_t step = 0; step < variances_.size(); ++step) {
      table.add_reals(concat("sigma_", cohort_.lag(step)), {std::sqrt(variances_[step])});
    }
    return table;
  }

  [[nodiscard]] Value::Map diagnostics() const override {
    Value::Map entries = development_.overrides;
    if (obstacle_) entries.emplace_back("no_errors", *obstacle_);
    return entries;
  }

 private:
  /// Why there are no errors and no draws, though the estimate stands.
  [[nodiscard]] std::optional<std::string> find_obstacle() const {
    for (std::size_t origin = 0; origin < latest_.size(); ++origin) {
      if (latest_[origin] < variances_.size() && reserves_.latest[origin] <= 0) {
        return concat(cohort_.describe(origin, latest_[origin]), " is ", reserves_.latest[origin],
                      ", and an open origin must be positive");
      }
    }
    for (std::size_t step = latest_.back(); step < variances_.size(); ++step) {
      if (std::isnan(variances_[step])) {
        return concat("the step from ", cohort_.lag(step), " months has too few link ratios");
      }
      if (development_.factors[step] < 0) {
        return concat("the factor from ", cohort_.lag(step), " months is negative");
      }
    }
    return std::nullopt;
  }

  /// The variance of a factor. One that was selected for a step without data is taken as given.
  [[nodiscard]] double factor_variance(std::size_t step) const {
    return development_.volumes[step] > 0 ? variances_[step] / development_.volumes[step] : 0;
  }

  /// Mack's formula as a recursion (Mack 1999), which needs no division by a factor.
  void add_errors() {
    const std::size_t n = latest_.size();
    std::vector<double> process(n + 1);
    std::vector<double> estimation(n + 1);
    for (std::size_t step = latest_.back(); step < variances_.size(); ++step) {
      const double growth = development_.factors[step] * development_.factors[step];
      const auto advance = [&](std::size_t k, double loss) {
        process[k] = growth * process[k] + variances_[step] * loss;
        estimation[k] = growth * estimation[k] + factor_variance(step) * loss * loss;
      };
      double open = 0;
      for (std::size_t origin = 0; origin < n; ++origin) {
        if (latest_[origin] > step) continue;
        advance(origin, reserves_.projected(origin, step));
        open += reserves_.projected(origin, step);
      }
      advance(n, open);
    }
    for (std::size_t k = 0; k <= n; ++k) {
      reserves_.se[k] = development_.tail * std::sqrt(process[k] + estimation[k]);
    }
  }

  [[nodiscard]] double develop(double loss, double factor, double variance, Random& random) const {
    const double mean = factor * loss;
    const double spread = variance * loss;
    if (!(spread > 0)) return mean;
    if (config_.process == Mack::Process::normal) return mean + std::sqrt(spread) * random.normal();
    if (config_.process == Mack::Process::gamma) {
      const double scale = spread / mean;
      return std::isfinite(scale) ? scale * draw_gamma(random, mean / scale) : 0;
    }
    const double log_variance = std::log1p(variance / (factor * mean));
    if (!std::isfinite(log_variance)) return 0;
    return mean * std::exp(std::sqrt(log_variance) * random.normal() - log_variance / 2);
  }

  /// Calls `fill(factors, random, row)` for each draw; all origins share a draw's factors.
  template <class Fill>
  [[nodiscard]] Array<double, 2> simulate(std::size_t width, const Fill& fill) const {
    auto draws =
        Array<double, 2>::uninitialized({static_cast<std::size_t>(config_.n_draws), width});
    const std::uint64_t key = stable_hash(cohort_.name);
    parallel_blocks(draws.extent(0), 1000, [&](std::size_t begin, std::size_t end) {
      Random random(static_cast<std::uint64_t>(config_.seed), key, begin);
      std::vector<double> factors(variances_.size());
      for (std::size_t draw = begin; draw < end; ++draw) {
        for (std::size_t step = 0; step < factors.size(); ++step) {
          const double error =
              config_.parameter_risk ? std::sqrt(factor_variance(step)) * random.normal() : 0;
          factors[step] = std::max(development_.factors[step] + error, 1e-12);
        }
        fill(factors, random, draws[draw]);
      }
    });
    return draws;
  }

  Mack config_;
  LossCohort cohort_;
  Development development_;
  std::vector<double> variances_;  ///< (step), sigma squared
  Reserves reserves_;
  std::vector<std::size_t> latest_;  ///< (origin), its last known step
  std::optional<std::string> obstacle_;
};

}  // namespace

ReservePtr Mack::fit(const LossCohort& cohort) const {
  require_staircase(cohort);
  return std::make_shared<MackFit>(*this, cohort);
}

}  // namespace forepanel

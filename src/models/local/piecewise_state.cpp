#include "models/local/piecewise_state.hpp"

#include "forepanel/core/archive.hpp"
#include "models/components/recent.hpp"

namespace forepanel {
namespace {

/// Paths of future bends in a mixture. Each also enters mirrored, which keeps it symmetric.
constexpr std::size_t n_bend_paths = 500;

/// Future changes of slope: a Poisson process from the end of the training period, with as many
/// bends in such a period as the trend has, and Laplace sizes with the same mean size.
struct BendProcess {
  double rate = 0;
  double size = 0;

  explicit BendProcess(const TrendRegression& regression) {
    for (std::size_t j = 2; j < regression.n_trend; ++j) {
      rate += 1;
      size += (std::abs(regression.coefficients[j]) - size) / rate;
    }
  }

  struct Path {
    double next = 0;  ///< The time of the coming bend.
    double slope = 0;
    double intercept = 0;
  };

  [[nodiscard]] Path start(Random& random) const {
    return {.next = size > 0 ? -std::log(random.uniform()) / rate : infinity};
  }

  /// What the bends add to the trend's line at `time`, which must not fall between calls.
  double shift(Path& path, double time, Random& random) const {
    for (int n_bends = 0; path.next < time; ++n_bends) {
      require_intact(n_bends < 1'000'000);  // No fit bends so often within one step.
      const double signed_uniform = 2 * random.uniform() - 1;
      const double bend = std::copysign(size * std::log(std::abs(signed_uniform)), signed_uniform);
      path.slope += bend;
      path.intercept -= bend * path.next;
      path.next -= std::log(random.uniform()) / rate;
    }
    return path.intercept + path.slope * time;
  }
};

}  // namespace

bool PiecewiseState::is_intact() const {
  const Features features(basis);
  const std::size_t p = features.size();
  return is_recent_intact(recent, features) && regression.n_trend == features.n_trend() &&
         regression.coefficients.size() == p &&
         regression.factor.shape() == Shape<2>{p + 1, p + 1} && basis.span >= 1;
}

void PiecewiseState::observe(const SeriesRows& rows) {
  advance_recent(recent, Features(basis), rows.panel, rows.series);
}

void PiecewiseState::look_ahead(const Future& future, std::size_t series, std::size_t horizon) {
  const Features features(basis);
  std::vector<double> storage;
  const FeatureInputs inputs = future_inputs(recent, features, future, series, horizon, storage);
  ahead = {.loadings = Array<double, 2>::uninitialized({horizon, features.size()})};
  for (std::size_t h = 0; h < horizon; ++h) {
    const auto x = ahead.loadings[h];
    ahead.times.push_back(features.row(inputs, recent.n_recent + h, x) - 1);
    ahead.sums.push_back(regression.sums(x));
    regression.linearize(x);
    regression.whiten(x);
  }
}

void PiecewiseState::predict(std::span<double> mean, std::span<double> sd) const {
  for (std::size_t h = 0; h < mean.size(); ++h) {
    const auto loadings = ahead.loadings[h];
    mean[h] = unit * regression.value(ahead.sums[h]);
    const double of_fit =
        regression.sigma * regression.sigma * (1 + dot_product(loadings, loadings));
    sd[h] = unit * std::sqrt(of_fit + wander.variance_at(ahead.times[h]));
  }
}

void PiecewiseState::simulate(Random& random, std::span<double> path) const {
  // A coefficient that no row spoke of takes no random number: the batch decides if it exists.
  std::vector<double> errors(regression.coefficients.size());
  for (std::size_t j = 0; j < errors.size(); ++j) {
    if (regression.coefficients[j] != 0) errors[j] = random.normal();
  }
  const BendProcess bends(regression);
  BendProcess::Path bent = bends.start(random);
  for (std::size_t h = 0; h < path.size(); ++h) {
    const auto [line, terms] = ahead.sums[h];
    const double shift = bends.shift(bent, ahead.times[h], random);
    const double error = dot_product(errors, ahead.loadings[h]) + random.normal();
    path[h] = regression.value({line + shift, terms}) + regression.sigma * error;
  }
  wander.add_path(random, ahead.times, path);
  for (double& value : path) value *= unit;
}

void PiecewiseState::each_mixture(
    const NormalSteps& normal, Random& random,
    const std::function<void(std::size_t, const MergedNormals&)>& visit) const {
  const BendProcess bends(regression);
  std::vector<BendProcess::Path> paths(bends.size > 0 ? n_bend_paths : 1);
  for (auto& path : paths) path = bends.start(random);
  std::vector<double> means(2 * paths.size());
  for (std::size_t h = 0; h < normal.sd.size(); ++h) {
    const auto [line, terms] = ahead.sums[h];
    for (std::size_t k = 0; k < paths.size(); ++k) {
      const double shift = bends.shift(paths[k], ahead.times[h], random);
      means[2 * k] = unit * regression.value({line + shift, terms});
      means[2 * k + 1] = unit * regression.value({line - shift, terms});
    }
    visit(h, MergedNormals(means, normal.sd[h]));
  }
}

void PiecewiseState::quantiles(const NormalSteps& normal, Random& random,
                               std::span<const double> levels, std::span<const double> scores,
                               View<double, 2> out) const {
  each_mixture(normal, random, [&](std::size_t h, const MergedNormals& mixture) {
    // The mixture is symmetric in the trend's line, but for merging.
    const double correction = normal.mean[h] - mixture.quantile(0.5, 0);
    for (std::size_t k = 0; k < levels.size(); ++k) {
      out(h, k) = mixture.quantile(levels[k], scores[k]) + correction;
    }
  });
}

void PiecewiseState::log_density(const NormalSteps& normal, Random& random,
                                 std::span<const double> outcomes, std::span<double> out) const {
  each_mixture(normal, random, [&](std::size_t h, const MergedNormals& mixture) {
    out[h] = mixture.log_density(outcomes[h]);
  });
}

void PiecewiseState::fitted_values(const SeriesRows& rows, std::span<double> out) const {
  const Features features(basis);
  FeatureInputs inputs = features.inputs(rows.panel, rows.series);
  inputs.trend_end = recent.trend_end;
  std::vector<double> x(features.size());
  for (std::size_t t = 0; t < out.size(); ++t) {
    features.row(inputs, t, x);
    out[t] = unit * regression.value(regression.sums(x));
  }
}

Value::Map PiecewiseState::summary() const {
  const Features features(basis);
  std::string model = regression.link.range > 0 ? "Logistic" : "Linear";
  model = concat(regression.n_trend == 1 ? "Flat" : model, " trend");
  if (regression.n_trend > 2) model += concat(", ", regression.n_trend - 2, " bends");
  for (const FourierSeason& season : basis.settings.seasonalities()) {
    model += concat(", ", season.name, "(", season.fourier_order, ")");
  }

  std::vector<double> x(features.size());
  const auto trend_at = [&](std::size_t step) {
    FeatureInputs inputs{recent.last_time, recent.trend_end};
    inputs.columns.resize(features.columns().size());
    features.row(inputs, step, x);
    return unit * regression.link(regression.sums(x).line);
  };
  Value::Map result = {{"model", model},
                       {"level", trend_at(0)},
                       {"slope", trend_at(1) - trend_at(0)},
                       {"sigma", unit * regression.sigma}};
  auto spread = basis.spreads.begin();
  for (std::size_t j = features.n_trend(); j < features.size(); ++j) {
    if (features.group(j) == Features::Group::seasonality) continue;
    const bool is_regressor = features.group(j) == Features::Group::regressor;
    const double effect = regression.coefficients[j] * (regression.is_multiplicative ? 1 : unit);
    result.emplace_back(
        concat(is_regressor ? "regressor:" : "", features.terms()[j - features.n_trend()].name),
        is_regressor ? effect / *spread++ : effect);
  }
  return result;
}

}  // namespace forepanel

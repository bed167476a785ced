#include "models/boost/error_paths.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

namespace forepanel::boosting {
namespace {

constexpr std::size_t wanted_paths = 200;
constexpr double most_paths = 1000;

/// The standard deviation of a normal change whose mean size is 1.
constexpr double normal_spread = std::numbers::sqrt2 / std::numbers::inv_sqrtpi / 2;

/// Errors count with either sign, so the point is both the mean and the median. Past the paths'
/// reach they grow like those of a random walk; without paths they are those of a normal one.
class PathDistribution final : public Distribution {
 public:
  PathDistribution(Array<double, 2> points, std::vector<double> units,
                   std::shared_ptr<const ErrorPaths> errors)
      : points_(std::move(points)), units_(std::move(units)), errors_(std::move(errors)) {}

  [[nodiscard]] std::optional<std::string> why_not(Offer offer) const override {
    if (offer == Offer::density) return "boosted trees have only held-out errors";
    if (offer == Offer::joint_draws && errors_->paths.empty()) return "no errors were held out";
    return std::nullopt;
  }

  void quantiles(std::size_t series, std::span<const double> levels, std::span<const double> scores,
                 View<double, 2> out) const override {
    for (std::size_t step = 0; step < out.extent(0); ++step) {
      const double unit = units_[series] * growth(step);
      for (std::size_t k = 0; k < levels.size(); ++k) {
        const double error =
            errors_->paths.empty() ? normal_spread * scores[k] : conformal(levels[k], step);
        out(step, k) = points_(series, step) + unit * error;
      }
    }
  }

  void draw(std::size_t series, Random& random, View<double, 2> paths) const override {
    if (errors_->paths.empty()) {
      Distribution::draw(series, random, paths);
      return;
    }
    for (std::size_t k = 0; k < paths.extent(1); ++k) {
      const auto path = errors_->paths[random.below(errors_->paths.extent(0))];
      const double unit = random.below(2) == 0 ? units_[series] : -units_[series];
      for (std::size_t step = 0; step < paths.extent(0); ++step) {
        paths(step, k) =
            points_(series, step) + unit * growth(step) * path[std::min(step, reach() - 1)];
      }
    }
  }

 private:
  [[nodiscard]] std::size_t reach() const {
    return errors_->paths.empty() ? 1 : errors_->paths.extent(1);
  }

  [[nodiscard]] double growth(std::size_t step) const {
    if (step < reach()) return 1;
    return std::sqrt(static_cast<double>(step + 1) / static_cast<double>(reach()));
  }

  /// The absolute error of rank (n + 1) times the coverage, or the largest (Lei et al. 2018).
  [[nodiscard]] double conformal(double level, std::size_t step) const {
    const auto sizes = errors_->sizes[std::min(step, reach() - 1)];
    const double exact = static_cast<double>(sizes.size() + 1) * std::abs(2 * level - 1);
    const auto rank = static_cast<std::size_t>(std::max(0.0, std::ceil(exact - 1e-9)));
    return rank == 0 ? 0 : std::copysign(sizes[std::min(rank, sizes.size()) - 1], level - 0.5);
  }

  Array<double, 2> points_;
  std::vector<double> units_;
  std::shared_ptr<const ErrorPaths> errors_;
};

}  // namespace

HoldOut HoldOut::of(const Panel& panel, std::size_t horizon) {
  const std::size_t reach = std::clamp<std::size_t>(panel.median_length() / 3, 1, horizon);
  const std::size_t wanted = reach + std::max(reach, wanted_paths / panel.n_series());
  std::vector<Slice> slices(panel.n_series());
  for (std::size_t i = 0; i < slices.size(); ++i) {
    slices[i] = {i, 0, panel.length(i) - std::min(wanted, panel.length(i) / 3)};
  }
  return {panel.slice(slices), reach};
}

Array<double, 2> HoldOut::errors(const Predictor& predictor, const Panel& panel,
                                 std::span<const std::size_t> order, std::uint64_t seed) const {
  double candidates = 0;
  for (const std::size_t i : order) {
    candidates += static_cast<double>(std::max(panel.length(i) + 1, earlier.length(i) + reach) -
                                      earlier.length(i) - reach);
  }
  std::vector<Slice> before;
  std::vector<Slice> after;
  for (const std::size_t i : order) {
    Random random(seed, panel.key(i), max_horizon);
    for (std::size_t origin = earlier.length(i); origin + reach <= panel.length(i); ++origin) {
      if (random.uniform() * candidates >= most_paths) continue;
      before.push_back({i, 0, origin});
      after.push_back({i, origin, origin + reach});
    }
  }
  if (before.empty()) return {};
  const Panel outcomes = panel.slice(after);
  const std::vector<SeriesState> states = states_after(predictor.features, panel.slice(before));
  const Array<double, 2> points = predictor.predict(states, reach, Future::of(outcomes, reach));

  std::vector<double> kept;
  for (std::size_t k = 0; k < states.size(); ++k) {
    const auto actual = outcomes.values(k);
    if (states[k].is_constant() || std::isnan(actual[0])) continue;
    for (std::size_t step = 0; step < reach; ++step) {
      const double error = (actual[step] - points(k, step)) / states[k].error_unit();
      kept.push_back(std::isnan(actual[step]) ? kept.back() : error);
    }
    const auto is_finite = [](double error) { return std::isfinite(error); };
    if (!std::ranges::all_of(std::span(kept).last(reach), is_finite)) {
      kept.resize(kept.size() - reach);
    }
  }
  if (kept.empty()) return {};
  return Array<double, 2>(View<const double, 2>(kept.data(), {kept.size() / reach, reach}));
}

ErrorPaths::ErrorPaths(Array<double, 2> errors)
    : paths(std::move(errors)), sizes({paths.extent(1), paths.extent(0)}, 0.0) {
  if (paths.empty()) return;
  parallel_each(sizes.extent(0), grain_for(10 * sizes.extent(1)), [&](std::size_t step) {
    for (std::size_t k = 0; k < paths.extent(0); ++k) sizes(step, k) = std::abs(paths(k, step));
    std::ranges::sort(sizes[step]);
  });
}

std::shared_ptr<const Distribution> distribution_around(Array<double, 2> points,
                                                        std::vector<double> units,
                                                        std::shared_ptr<const ErrorPaths> errors) {
  return std::make_shared<PathDistribution>(std::move(points), std::move(units), std::move(errors));
}

}  // namespace forepanel::boosting

#include "forepanel/models/pooled/pooled_smoothing.hpp"

#include <algorithm>
#include <cmath>
#include <memory>
#include <numeric>
#include <utility>

#include "forepanel/core/archive.hpp"
#include "forepanel/core/numerics.hpp"
#include "forepanel/core/parallel.hpp"
#include "models/cleaning.hpp"
#include "models/pooled/step_weights.hpp"

namespace forepanel {
namespace {

struct Learned {
  SeasonPair seasons;
  std::vector<StepWeights> dense;   ///< (step)
  std::vector<StepWeights> sparse;  ///< (step)

  static void fields(auto& self, auto&& visit) {
    visit("seasons", self.seasons);
    visit("dense", self.dense);
    visit("sparse", self.sparse);
  }

  [[nodiscard]] const std::vector<StepWeights>& steps(bool is_sparse) const {
    return is_sparse ? sparse : dense;
  }
};

struct Recent {
  std::uint64_t key = 0;
  std::vector<double> values;  ///< Filled; from one to `Smoothers::memory` of them.

  static void fields(auto& self, auto&& visit) {
    visit("key", self.key);
    visit("values", self.values);
  }
};

/// What turns the pooled errors into those of one series.
struct Spread {
  ErrorScale scale;
  double idle_share = 0;  ///< Quantiles up to this level are zero.
  bool is_sparse = false;

  [[nodiscard]] double floored(double value) const {
    return scale.demand_size > 0 ? std::max(value, 0.0) : value;
  }
};

/// A quantile is a step's centre plus that of the pooled errors, which is linear in the normal
/// score between their levels.
class PooledErrors final : public Distribution {
 public:
  PooledErrors(std::shared_ptr<const Learned> learned, Array<double, 2> centres,
               std::vector<Spread> spreads)
      : learned_(std::move(learned)), centres_(std::move(centres)), spreads_(std::move(spreads)) {
    std::ranges::transform(error_levels, scores_.begin(), normal_quantile);
  }

  [[nodiscard]] std::optional<std::string> why_not(Offer offer) const override {
    if (offer == Offer::density) return "pooled_smoothing learns quantiles, not a density";
    if (offer == Offer::joint_draws) return "pooled_smoothing learns each step's quantiles alone";
    return std::nullopt;
  }

  void quantiles(std::size_t series, std::span<const double> levels, std::span<const double> scores,
                 View<double, 2> out) const override {
    const Spread& spread = spreads_[series];
    const std::vector<StepWeights>& steps = learned_->steps(spread.is_sparse);
    for (std::size_t k = 0; k < levels.size(); ++k) {
      const auto* above = std::upper_bound(scores_.begin() + 1, scores_.end() - 1, scores[k]);
      const auto j = static_cast<std::size_t>(above - scores_.begin()) - 1;
      const double share = (scores[k] - scores_[j]) / (scores_[j + 1] - scores_[j]);
      for (std::size_t h = 0; h < out.extent(0); ++h) {
        const std::vector<double>& errors = steps[std::min(h, steps.size() - 1)].errors;
        double error = errors[j] + share * (errors[j + 1] - errors[j]);
        if (h >= steps.size()) {  // Beyond the learned steps, errors grow like a random walk's.
          error *= std::sqrt(static_cast<double>(h + 1) / static_cast<double>(steps.size()));
        }
        const double centre = centres_(series, h);
        const double value = spread.floored(centre + spread.scale.around(centre) * error);
        out(h, k) = levels[k] <= spread.idle_share ? 0 : value;
      }
    }
  }

 private:
  std::shared_ptr<const Learned> learned_;
  Array<double, 2> centres_;  ///< (series, step)
  std::vector<Spread> spreads_;
  std::array<double, error_levels.size()> scores_{};
};

class Fitted final : public FittedModel {
 public:
  Fitted(std::shared_ptr<const Learned> learned, std::vector<Recent> series)
      : learned_(std::move(learned)), series_(std::move(series)) {}

  [[nodiscard]] Forecast forecast(std::size_t horizon, const Future& /*future*/) const override {
    auto mean = Array<double, 2>::uninitialized({series_.size(), horizon});
    auto centres = Array<double, 2>::uninitialized(mean.shape());
    std::vector<Spread> spreads(series_.size());
    parallel_each(series_.size(), grain_for(20 * memory() + 50 * horizon), [&](std::size_t i) {
      spreads[i] = predict(series_[i].values, mean[i], centres[i]);
    });
    auto errors = std::make_shared<PooledErrors>(learned_, std::move(centres), std::move(spreads));
    auto median = Array<double, 2>::uninitialized(mean.shape());
    parallel_each(series_.size(), grain_for(10 * horizon), [&](std::size_t i) {
      errors->quantiles(i, std::array{0.5}, std::array{0.0}, {median[i].data(), {horizon, 1}});
    });
    std::vector<std::uint64_t> keys(series_.size());
    std::ranges::transform(series_, keys.begin(), &Recent::key);
    return {std::move(keys), std::move(mean), std::move(median), std::move(errors)};
  }

  [[nodiscard]] FittedPtr advance(const Panel& new_rows) const override {
    require(new_rows.n_series() == series_.size(), "the new rows must list the fitted series");
    return extended(series_, new_rows);
  }

  [[nodiscard]] FittedPtr serve(const Panel& history) const override {
    std::vector<Recent> series(history.n_series());
    std::vector<std::size_t> empty;
    for (std::size_t i = 0; i < series.size(); ++i) {
      series[i].key = history.key(i);
      if (std::ranges::all_of(history.values(i), [](double y) { return std::isnan(y); })) {
        empty.push_back(i);
      }
    }
    if (!empty.empty()) history.reject(ErrorCode::too_short, empty, "all values are missing");
    return extended(std::move(series), history);
  }

  void save(Writer& global, Writer& series) const override {
    global.write(*learned_);
    series.write(series_);
  }

 private:
  [[nodiscard]] std::size_t memory() const { return Smoothers::memory(learned_->seasons); }

  [[nodiscard]] FittedPtr extended(std::vector<Recent> series, const Panel& rows) const {
    parallel_each(series.size(), grain_for(2 * memory()), [&](std::size_t i) {
      append_filled(series[i].values, rows.values(i), learned_->seasons.first);
      keep_last(series[i].values, memory());
    });
    return std::make_shared<Fitted>(learned_, std::move(series));
  }

  Spread predict(std::span<const double> values, std::span<double> mean,
                 std::span<double> centres) const {
    const Smoothers past(values, learned_->seasons, mean.size());
    const Spread spread{past.error_scale(), std::min(1 - past.activity(), 0.5), past.is_sparse()};
    const std::vector<StepWeights>& steps = learned_->steps(past.is_sparse());
    for (std::size_t h = 0; h < mean.size(); ++h) {
      const StepWeights& step = steps[std::min(h, steps.size() - 1)];
      const Smoothers::Features x = past.features(h);
      const auto value = [&](const std::vector<double>& weights) {
        const double sum = std::transform_reduce(x.begin(), x.end(), weights.begin(), 0.0);
        return spread.floored(past.baseline(h) + past.unit() * sum);
      };
      mean[h] = value(step.mean);
      centres[h] = value(step.median);
    }
    return spread;
  }

  std::shared_ptr<const Learned> learned_;
  std::vector<Recent> series_;
};

}  // namespace

FittedPtr PooledSmoothing::fit(const Panel& panel) const {
  const SeasonPair seasons = SeasonPair::of(season_length, panel.calendar());
  auto [dense, sparse] = learn_steps(panel, seasons, static_cast<std::size_t>(n_forecasts));
  auto learned = std::make_shared<Learned>(Learned{seasons, std::move(dense), std::move(sparse)});
  return Fitted(std::move(learned), {}).serve(panel);
}

FittedPtr PooledSmoothing::load(Reader& global, Reader& series) const {
  auto learned = std::make_shared<Learned>(global.read<Learned>());
  auto recent = series.read<std::vector<Recent>>();
  const auto [first, longer] = learned->seasons;
  require_intact(first >= 1 && std::max(first, longer) <= 10'000'000);
  for (const auto* steps : {&learned->dense, &learned->sparse}) {
    require_intact(!steps->empty() && std::ranges::all_of(*steps, &StepWeights::is_intact));
  }
  require_intact(
      std::ranges::none_of(recent, [](const Recent& one) { return one.values.empty(); }));
  return std::make_shared<Fitted>(std::move(learned), std::move(recent));
}

}  // namespace forepanel

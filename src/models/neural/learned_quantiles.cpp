#include "models/neural/learned_quantiles.hpp"

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>

#include "forepanel/core/numerics.hpp"
#include "forepanel/core/parallel.hpp"

namespace forepanel::neural {
namespace {

class LearnedQuantiles final : public Distribution {
 public:
  LearnedQuantiles(std::vector<double> levels, Array<double, 3> quantiles)
      : levels_(std::move(levels)), quantiles_(std::move(quantiles)) {
    for (const double level : levels_) scores_.push_back(normal_quantile(level));
    median_ = static_cast<std::size_t>(std::ranges::find(levels_, 0.5) - levels_.begin());
    for (std::size_t j = 0; j + 1 < levels_.size(); ++j) gap_weights_.push_back(gap_weight(j));
  }

  [[nodiscard]] std::optional<std::string> why_not(Offer offer) const override {
    if (offer == Offer::density) return "neural_panel learns quantiles, not a density";
    if (levels_.size() == 1) {
      return "neural_panel learned only the median; fit it with more levels, such as "
             "`quantiles=[0.1, 0.5, 0.9]`";
    }
    if (offer == Offer::joint_draws) return "neural_panel learns each step's quantiles alone";
    return std::nullopt;
  }

  [[nodiscard]] std::span<const double> own_levels() const override { return levels_; }

  void quantiles(std::size_t series, std::span<const double> levels, std::span<const double> scores,
                 View<double, 2> out) const override {
    for (std::size_t k = 0; k < levels.size(); ++k) {
      const auto above = std::upper_bound(levels_.begin() + 1, levels_.end() - 1, levels[k]);
      const auto j = static_cast<std::size_t>(above - levels_.begin()) - 1;
      const double width = scores_[j + 1] - scores_[j];
      const double share = width > 0 ? (scores[k] - scores_[j]) / width : 0;
      for (std::size_t step = 0; step < out.extent(0); ++step) {
        out(step, k) =
            std::lerp(quantiles_(series, step, j), quantiles_(series, step, j + 1), share);
      }
    }
  }

  [[nodiscard]] double median(std::size_t series, std::size_t step) const {
    return quantiles_(series, step, median_);
  }

  [[nodiscard]] double mean(std::size_t series, std::size_t step) const {
    const std::span<const double> known = quantiles_[series][step];
    double shift = 0;
    for (std::size_t j = 0; j < gap_weights_.size(); ++j) {
      shift += gap_weights_[j] * (known[j + 1] - known[j]);
    }
    return known[median_] + shift;
  }

 private:
  /// E max(Z - score, 0) for a standard normal Z, at level `j`.
  [[nodiscard]] double excess(std::size_t j) const {
    return std::exp(normal_log_density(scores_[j], 0, 1)) - scores_[j] * (1 - levels_[j]);
  }

  /// What a unit gap between quantiles `j` and `j + 1` adds to the mean, beyond the median.
  [[nodiscard]] double gap_weight(std::size_t j) const {
    const double width = scores_[j + 1] - scores_[j];
    if (width <= 0) return 0;
    // The outer segments run on without end.
    const double from = j == 0 ? -scores_[j] : excess(j);
    const double to = j + 2 == levels_.size() ? 0 : excess(j + 1);
    return (from - to) / width - (j < median_ ? 1 : 0);
  }

  std::vector<double> levels_;
  Array<double, 3> quantiles_;
  std::vector<double> scores_;
  std::vector<double> gap_weights_;
  std::size_t median_ = 0;
};

}  // namespace

Forecast forecast_from_quantiles(std::vector<std::uint64_t> keys, std::vector<double> levels,
                                 Array<double, 3> quantiles) {
  const std::size_t horizon = quantiles.extent(1);
  auto mean = Array<double, 2>::uninitialized({keys.size(), horizon});
  auto median = Array<double, 2>::uninitialized({keys.size(), horizon});
  const std::size_t grain = grain_for(horizon * levels.size());
  auto learned = std::make_shared<LearnedQuantiles>(std::move(levels), std::move(quantiles));
  parallel_each(keys.size(), grain, [&](std::size_t i) {
    for (std::size_t step = 0; step < horizon; ++step) {
      mean(i, step) = learned->mean(i, step);
      median(i, step) = learned->median(i, step);
    }
  });
  return {std::move(keys), std::move(mean), std::move(median), std::move(learned)};
}

}  // namespace forepanel::neural

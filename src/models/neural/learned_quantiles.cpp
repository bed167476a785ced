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

 private:
  std::vector<double> levels_;
  Array<double, 3> quantiles_;
  std::vector<double> scores_;
};

}  // namespace

Forecast forecast_from_quantiles(std::vector<std::uint64_t> keys, Array<double, 2> mean,
                                 std::vector<double> levels, Array<double, 3> quantiles) {
  const auto middle = static_cast<std::size_t>(std::ranges::find(levels, 0.5) - levels.begin());
  auto median = Array<double, 2>::uninitialized(mean.shape());
  const std::span<double> medians = median.flat();
  parallel_each(medians.size(), grain_for(1),
                [&](std::size_t i) { medians[i] = quantiles.data()[i * levels.size() + middle]; });
  auto learned = std::make_shared<LearnedQuantiles>(std::move(levels), std::move(quantiles));
  return {std::move(keys), std::move(mean), std::move(median), std::move(learned)};
}

}  // namespace forepanel::neural

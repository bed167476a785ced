#include "pipeline/fan.hpp"

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>

#include "forepanel/core/numerics.hpp"

namespace forepanel {
namespace {

class Fans final : public Distribution {
 public:
  explicit Fans(std::vector<Fan> fans) : fans_(std::move(fans)) {}

  [[nodiscard]] std::optional<std::string> why_not(Offer offer) const override {
    if (offer == Offer::quantiles) return {};
    return "the combination is calibrated on each step's quantiles alone";
  }

  void quantiles(std::size_t series, std::span<const double> /*levels*/,
                 std::span<const double> scores, View<double, 2> out) const override {
    fans_[series].quantiles(scores, out);
  }

 private:
  std::vector<Fan> fans_;
};

}  // namespace

void Fan::quantiles(std::span<const double> scores, View<double, 2> out) const {
  for (std::size_t h = 0; h < steps.size(); ++h) {
    const Step& step = steps[h];
    const std::span<double> row = out[h];
    widths->multiples(h, scores, row);
    for (std::size_t k = 0; k < scores.size(); ++k) {
      const double reach = row[k] < 0 ? step.below : step.above;
      double value = launches != nullptr ? launches->quantile(h, scores[k])
                     : demands           ? demands->outcome_of(row[k] * step.correction, step.mean)
                                         : floored(step.median + row[k] * reach, has_floor);
      if (scores[k] <= 0) value = std::min(value, step.median);
      row[k] = scores[k] >= 0 ? std::max(value, step.median) : value;
    }
  }
}

Forecast forecast_of(std::vector<std::uint64_t> keys, std::vector<Fan> fans) {
  auto mean = Array<double, 2>::uninitialized({fans.size(), fans.at(0).steps.size()});
  auto median = Array<double, 2>::uninitialized(mean.shape());
  for (std::size_t i = 0; i < fans.size(); ++i) {
    std::ranges::transform(fans[i].steps, mean[i].begin(), &Fan::Step::mean);
    std::ranges::transform(fans[i].steps, median[i].begin(), &Fan::Step::median);
  }
  return {std::move(keys), std::move(mean), std::move(median),
          std::make_shared<Fans>(std::move(fans))};
}

std::vector<double> interval_scores(std::span<const double> coverages) {
  std::vector<double> scores = interval_quantiles(coverages);
  for (double& score : scores) score = normal_quantile(score);
  return scores;
}

}  // namespace forepanel

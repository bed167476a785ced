#include <algorithm>
#include <cmath>

#include "conformal/aci_experts.hpp"
#include "forepanel/conformal/aci.hpp"
#include "forepanel/core/pinball.hpp"

namespace forepanel {
namespace {

/// A ticket's memo holds (step, expert) thresholds.
class AggregatedBounds final : public StateOf<AggregatedBounds> {
 public:
  AggregatedBounds(const AggregatedAdaptiveConformalInference& config, const Layout& layout)
      : eta_(config.aggregator.eta),
        clip_lower_(config.interval_clip_lower.value_or(-infinity)),
        clip_upper_(config.interval_clip_upper.value_or(infinity)),
        experts_(config.alpha, config.gammas, true, layout),
        losses_lower_(experts_.levels().shape(), 0),
        losses_upper_(experts_.levels().shape(), 0),
        score_sums_({layout.n_series, layout.horizon}, 0) {}

  void issue(std::size_t series, Ticket& ticket) const override {
    const std::size_t n = experts_.size();
    ticket.memo.resize(ticket.steps.size() * n);
    for (std::size_t h = 0; h < ticket.steps.size(); ++h) {
      Step& step = ticket.steps[h];
      const auto thresholds = std::span(ticket.memo).subspan(h * n, n);
      if (step.is_open) experts_.thresholds(series, h, thresholds);
      if (!ticket.is_shown) continue;  // The experts learn from their own bounds alone.
      if (step.is_open) {
        step.widen(average(thresholds, losses_lower_[series][h]),
                   average(thresholds, losses_upper_[series][h]));
      }
      step.lower = std::clamp(step.lower, clip_lower_, clip_upper_);
      step.upper = std::clamp(step.upper, clip_lower_, clip_upper_);
    }
  }

  void settle(std::size_t series, std::size_t h, const Ticket& ticket, std::size_t delay) override {
    const Step& step = ticket.steps[h];
    experts_.record(series, h, step);
    const double sum = score_sums_(series, h) += experts_.score_of(step);
    if (!step.is_open) return;
    const std::size_t n = experts_.size();
    require_intact(ticket.memo.size() == ticket.steps.size() * n);
    const auto thresholds = std::span(ticket.memo).subspan(h * n, n);
    experts_.adapt_all(series, h, step, thresholds, delay);

    // Losses count in mean scores, so that the weights do not depend on the series' units.
    const double per_mean = static_cast<double>(experts_.scores(series, h).size()) / sum;
    if (!std::isnormal(per_mean)) return;
    const double tail = experts_.alpha() / 2;
    const double residual = step.residual();
    const std::span<double> lower = losses_lower_[series][h];
    const std::span<double> upper = losses_upper_[series][h];
    for (std::size_t k = 0; k < n; ++k) {
      const double margin = std::max(thresholds[k], 0.0);
      lower[k] += per_mean * pinball(residual, -margin, tail);
      upper[k] += per_mean * pinball(residual, margin, 1 - tail);
    }
  }

  [[nodiscard]] Reals attribute(std::string_view name) const override {
    if (name == "alpha_t_per_expert") return experts_.per_expert(experts_.levels());
    if (name == "losses_lower") return experts_.per_expert(losses_lower_);
    if (name == "losses_upper") return experts_.per_expert(losses_upper_);
    if (name == "weights_lower") return experts_.per_expert(weights(losses_lower_));
    if (name == "weights_upper") return experts_.per_expert(weights(losses_upper_));
    return {};
  }

  static void fields(auto& self, auto&& visit) {
    AciExperts::fields(self.experts_, visit);
    visit("losses_lower", self.losses_lower_);
    visit("losses_upper", self.losses_upper_);
    visit("score_sums", self.score_sums_);
  }

 private:
  /// Relative to the best expert's, so that it cannot overflow.
  [[nodiscard]] double weight(double loss, double least) const {
    return std::exp(-eta_ * (loss - least));
  }

  /// The weighted mean margin, exact if the experts agree. The empty set has no margin.
  [[nodiscard]] double average(std::span<const double> thresholds,
                               std::span<const double> losses) const {
    const auto best = static_cast<std::size_t>(std::ranges::min_element(losses) - losses.begin());
    const double base = std::max(thresholds[best], 0.0);
    double total = 0;
    double excess = 0;
    for (std::size_t k = 0; k < losses.size(); ++k) {
      const double share = weight(losses[k], losses[best]);
      total += share;
      excess += share * (std::max(thresholds[k], 0.0) - base);
    }
    return base + excess / total;
  }

  [[nodiscard]] Array<double, 3> weights(Array<double, 3> losses) const {
    for (std::size_t first = 0; first < losses.size(); first += experts_.size()) {
      const auto cell = losses.flat().subspan(first, experts_.size());
      const double least = std::ranges::min(cell);
      double total = 0;
      for (double& value : cell) {
        value = weight(value, least);
        total += value;
      }
      for (double& value : cell) value /= total;
    }
    return losses;
  }

  double eta_;
  double clip_lower_;
  double clip_upper_;
  AciExperts experts_;
  Array<double, 3> losses_lower_;  ///< (series, step, expert), cumulative
  Array<double, 3> losses_upper_;
  Array<double, 2> score_sums_;  ///< (series, step)
};

}  // namespace

void AggregatedAdaptiveConformalInference::check() const {
  require(!gammas.empty(), "`gammas` must hold at least one learning rate");
  require(interval_clip_lower.has_value() == interval_clip_upper.has_value(),
          "give both `interval_clip_lower` and `interval_clip_upper`, or neither");
  if (!interval_clip_lower || !interval_clip_upper) return;
  require(*interval_clip_lower < *interval_clip_upper,
          "`interval_clip_lower=", *interval_clip_lower,
          "` must be below `interval_clip_upper=", *interval_clip_upper, "`");
}

std::unique_ptr<MethodState> AggregatedAdaptiveConformalInference::start(
    const Layout& layout) const {
  return std::make_unique<AggregatedBounds>(*this, layout);
}

}  // namespace forepanel

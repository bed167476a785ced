#include <algorithm>
#include <cmath>

#include "conformal/aci_experts.hpp"
#include "forepanel/conformal/aci.hpp"
#include "forepanel/core/pinball.hpp"

namespace forepanel {
namespace {

/// The length of the stretches over which Gibbs and Candès (2024) bound the regret.
constexpr double stretch = 100;

double learning_rate(double alpha, std::size_t n_experts) {
  const double spread = std::log(stretch * static_cast<double>(n_experts)) + 2;
  return std::sqrt(9 / stretch * spread) / (alpha * (1 - alpha));
}

/// For each step, a ticket's memo holds the experts' thresholds, their levels and the number of
/// known scores.
class AggregatedLevels final : public StateOf<AggregatedLevels> {
 public:
  AggregatedLevels(const DtACI& config, const Layout& layout)
      : eta_(learning_rate(config.alpha, config.gammas.size())),
        experts_(config.alpha, config.gammas, config.unbounded == Unbounded::clip, layout),
        weights_(experts_.levels().shape(), 1 / static_cast<double>(experts_.size())),
        late_scores_(decltype(late_scores_)::uninitialized({layout.n_series, layout.horizon})) {}

  void issue(std::size_t series, Ticket& ticket) const override {
    const std::size_t n = experts_.size();
    ticket.memo.resize(ticket.steps.size() * memo_size());
    for (std::size_t h = 0; h < ticket.steps.size(); ++h) {
      if (!ticket.steps[h].is_open) continue;
      const RankedScores& known = experts_.scores(series, h);
      const auto memo = std::span(ticket.memo).subspan(h * memo_size(), memo_size());
      experts_.thresholds(series, h, memo);
      std::ranges::copy(experts_.levels()[series][h], &memo[n]);
      memo.back() = static_cast<double>(known.size());
      if (ticket.is_shown) ticket.steps[h].widen(experts_.threshold(known, level(series, h)));
    }
  }

  void settle(std::size_t series, std::size_t h, const Ticket& ticket, std::size_t delay) override {
    const Step& step = ticket.steps[h];
    const double score = experts_.score_of(step);
    if (step.is_open) {
      require_intact(ticket.memo.size() == ticket.steps.size() * memo_size());
      const auto memo = std::span(ticket.memo).subspan(h * memo_size(), memo_size());
      reweight(weights_[series][h], memo.subspan(experts_.size(), experts_.size()),
               share_at_least(series, h, score, memo.back()));
      experts_.adapt_all(series, h, step, memo, delay);
    }
    experts_.record(series, h, step);

    // Of the forecasts now pending, only the `delay` - 1 later ones were issued without it.
    std::vector<double>& late = late_scores_(series, h);
    if (delay == 1) {
      late.clear();
    } else {
      late.push_back(score);
      if (late.size() > h) late.erase(late.begin());
    }
  }

  [[nodiscard]] Reals attribute(std::string_view name) const override {
    if (name == "alpha_t_per_expert") return experts_.per_expert(experts_.levels());
    if (name == "weights") return experts_.per_expert(weights_);
    if (name == "alpha_t") {
      return experts_.per_cell([&](auto series, auto h) { return level(series, h); });
    }
    if (name != "saturation") return {};
    return experts_.per_cell(
        [&](auto series, auto h) { return experts_.saturation(series, h, level(series, h)); });
  }

  static void fields(auto& self, auto&& visit) {
    AciExperts::fields(self.experts_, visit);
    visit("weights", self.weights_);
    visit("late_scores", self.late_scores_);
  }

 private:
  [[nodiscard]] std::size_t memo_size() const { return 2 * experts_.size() + 1; }

  [[nodiscard]] double level(std::size_t series, std::size_t h) const {
    double mean = 0;
    for (std::size_t k = 0; k < experts_.size(); ++k) {
      mean += weights_(series, h, k) * experts_.levels()(series, h, k);
    }
    return mean;
  }

  /// The share of a cell's first `n_known` scores that are at least `score`.
  [[nodiscard]] double share_at_least(std::size_t series, std::size_t h, double score,
                                      double n_known) const {
    const RankedScores& all = experts_.scores(series, h);
    const std::span<const double> late = late_scores_(series, h);
    const std::size_t n_late = all.size() - static_cast<std::size_t>(n_known);
    std::size_t count = all.size() - all.count_below(score);
    for (const double other : late.last(std::min(n_late, late.size()))) {
      count -= other >= score ? 1 : 0;
    }
    return static_cast<double>(count) / n_known;
  }

  /// `best_level` is the largest one at which the truth would have been covered.
  void reweight(std::span<double> weights, std::span<const double> levels,
                double best_level) const {
    const auto loss = [&](double issued) { return pinball(best_level, issued, experts_.alpha()); };
    double least = infinity;
    for (const double issued : levels) least = std::min(least, loss(issued));
    double total = 0;
    for (std::size_t k = 0; k < weights.size(); ++k) {
      weights[k] *= std::exp(-eta_ * (loss(levels[k]) - least));
      total += weights[k];
    }
    constexpr double mixing = 1 / (2 * stretch);
    const double kept = (1 - mixing) / total;
    const double uniform = mixing / static_cast<double>(weights.size());
    for (double& weight : weights) weight = kept * weight + uniform;
  }

  double eta_;
  AciExperts experts_;
  Array<double, 3> weights_;  ///< (series, step, expert)
  /// (series, step): the newest scores, oldest first, that a pending forecast may not have known.
  Array<std::vector<double>, 2> late_scores_;
};

}  // namespace

void DtACI::check() const {
  require(!gammas.empty(), "`gammas` must hold at least one learning rate");
}

std::unique_ptr<MethodState> DtACI::start(const Layout& layout) const {
  return std::make_unique<AggregatedLevels>(*this, layout);
}

}  // namespace forepanel

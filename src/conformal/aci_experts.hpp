#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include "conformal/ranked_scores.hpp"
#include "forepanel/conformal/quantile.hpp"
#include "forepanel/conformal/state.hpp"

namespace forepanel {

/// One ACI level for each cell and learning rate. The experts of a cell share its scores.
class AciExperts {
 public:
  AciExperts(double alpha, std::vector<double> gammas, bool is_clipped, const Layout& layout);

  [[nodiscard]] std::size_t size() const { return gammas_.size(); }
  [[nodiscard]] double alpha() const { return alpha_; }
  /// (series, step, expert)
  [[nodiscard]] const Array<double, 3>& levels() const { return levels_; }
  [[nodiscard]] const RankedScores& scores(std::size_t series, std::size_t h) const {
    return scores_(series, h);
  }
  /// The score of a step, in the precision of the calibration.
  [[nodiscard]] double score_of(const Step& step) const {
    return rounded(step.score(), is_single_);
  }

  /// Q(level) of a cell that has scores. Minus infinity stands for the empty set.
  [[nodiscard]] double threshold(const RankedScores& scores, double level) const {
    const std::size_t rank = conformal_rank(scores.size(), level);
    if (rank == 0) return -infinity;
    if (rank > scores.size() && !is_clipped_) return infinity;
    return scores[std::min(rank, scores.size()) - 1];
  }

  /// (expert): what each would add to a forecast now.
  void thresholds(std::size_t series, std::size_t h, std::span<double> out) const;

  /// Moves one expert's level. The step shrinks with the delay, for as many forecasts are
  /// made before the first of them shows its effect.
  void adapt(std::size_t series, std::size_t h, std::size_t expert, bool is_miss,
             std::size_t delay) {
    levels_(series, h, expert) +=
        gammas_[expert] / static_cast<double>(delay) * (alpha_ - static_cast<double>(is_miss));
  }

  /// Moves every expert's level by whether its own bounds, from `thresholds`, held the truth.
  void adapt_all(std::size_t series, std::size_t h, const Step& step,
                 std::span<const double> thresholds, std::size_t delay);

  void record(std::size_t series, std::size_t h, const Step& step) {
    scores_(series, h).insert(score_of(step));
  }

  /// +1 if the level asks for more than the largest score, -1 for the empty set, else 0.
  [[nodiscard]] double saturation(std::size_t series, std::size_t h, double level) const;

  /// (series, step): `value(series, step)` in the precision of the calibration.
  [[nodiscard]] Reals per_cell(const std::function<double(std::size_t, std::size_t)>& value) const;
  /// (series, step, expert) as (expert, series, step) in the precision of the calibration.
  [[nodiscard]] Reals per_expert(const Array<double, 3>& values) const;

  /// To be called from the `fields` of a state, which then checks the shapes on loading.
  static void fields(auto& self, auto&& visit) {
    visit("levels", self.levels_);
    visit("scores", self.scores_);
  }

 private:
  double alpha_;
  std::vector<double> gammas_;
  bool is_clipped_;
  bool is_single_;
  Array<double, 3> levels_;
  Array<RankedScores, 2> scores_;  ///< (series, step)
};

}  // namespace forepanel

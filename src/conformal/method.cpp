#include "forepanel/conformal/method.hpp"

#include <algorithm>
#include <cmath>

#include "forepanel/conformal/quantile.hpp"

namespace forepanel {

Floor Tails::floor() const { return {conformal_floor(std::min(lower, upper)), cause}; }

std::vector<double> Tails::quantile_levels() const {
  if (!levels.empty()) return levels;
  const double share = is_symmetric ? 0.5 : 1;
  return {share * lower, 1 - share * upper};
}

Reals Score::of(const Windows& windows) const {
  windows.check_shapes(kind == Kind::quantile);
  require(windows.truths.is_given(), "scores need truths");
  Reals scores = Reals::uninitialized(windows.truths.shape(), windows.is_single());
  for_each_series(windows, [&](SeriesWindows& one) {
    std::vector<double> row;
    row.reserve(scores.row_size());
    for (std::size_t w = 0; w < one.n_windows(); ++w) {
      for (std::size_t h = 0; h < one.horizon(); ++h) {
        const Step step{.low = one.low(w, h), .high = one.high(w, h), .truth = one.truth(w, h)};
        row.push_back(std::isnan(step.residual()) ? not_a_number : of(step));
      }
    }
    scores.set_row(one.series(), row);
  });
  return scores;
}

Reals Score::invert(const Reals& predictions, const Reals& thresholds) const {
  const Windows windows{.predictions = predictions};
  windows.check_shapes(kind == Kind::quantile);
  const bool is_signed = kind == Kind::signed_residual;
  const std::size_t horizon = windows.horizon();
  Reals::Extents per_cell{windows.n_series(), horizon};
  if (is_signed) per_cell.push_back(2);
  Reals::Extents per_window = per_cell;
  per_window.insert(per_window.begin() + 1, windows.n_windows());
  require(thresholds.shape() == per_cell || thresholds.shape() == per_window,
          "`score_threshold` must have shape ", shape_text(per_cell), " or ",
          shape_text(per_window), ", not ", shape_text(thresholds.shape()));

  Reals intervals = Reals::uninitialized({windows.n_series(), windows.n_windows(), horizon, 2},
                                         predictions.is_single() && thresholds.is_single());
  for_each_series(windows, [&](SeriesWindows& one) {
    std::vector<double> buffer;
    std::vector<double> bounds;
    const auto own = thresholds.row(one.series(), buffer);
    for (std::size_t i = 0; i < one.n_windows() * horizon; ++i) {
      Step step{.low = one.low(i / horizon, i % horizon),
                .high = one.high(i / horizon, i % horizon)};
      if (is_signed) {
        step.widen(-own[2 * i % own.size()], own[(2 * i + 1) % own.size()]);
      } else {
        step.widen(own[i % own.size()]);
      }
      step.seal(false);
      bounds.insert(bounds.end(), {step.lower, step.upper});
    }
    intervals.set_row(one.series(), bounds);
  });
  return intervals;
}

Tails MethodOptions::symmetric_tails() const {
  return {.lower = alpha, .upper = alpha, .cause = concat("`alpha=", alpha, "`")};
}

Tails MethodOptions::equal_tails() const {
  return {.is_symmetric = false,
          .lower = alpha / 2,
          .upper = alpha / 2,
          .cause = concat("`alpha=", alpha, "`, with half of it in each tail,")};
}

Score Method::score() const {
  if (traits().consumes_quantiles) return {Score::Kind::quantile};
  return {tails().is_symmetric ? Score::Kind::absolute : Score::Kind::signed_residual};
}

void Method::check_score() const {
  const std::optional<Score>& given = common().score;
  if (!given || given->kind == score().kind) return;
  fail(ErrorCode::invalid_argument, "with these options ", traits().name, " uses the ",
       to_options(score())[0].second.text(), " score, not ", to_options(*given)[0].second.text(),
       "; leave `score` out");
}

}  // namespace forepanel

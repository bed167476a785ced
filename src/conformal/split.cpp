#include "forepanel/conformal/split.hpp"

#include <cmath>
#include <utility>

#include "forepanel/conformal/quantile.hpp"

namespace forepanel {
namespace {

class FixedOffsets final : public StateOf<FixedOffsets> {
 public:
  FixedOffsets(Tails tails, const Layout& layout)
      : tails_(std::move(tails)), margins_({layout.n_series, layout.horizon, 2}, not_a_number) {}

  bool learn(SeriesWindows& windows) override {
    using enum SeriesWindows::Side;
    const View<double, 2> margins = margins_[windows.series()];
    const bool both = tails_.is_symmetric;
    for (std::size_t h = 0; h < windows.horizon(); ++h) {
      margins(h, 0) = conformal_quantile(windows.scores(h, both ? either : below), tails_.lower);
    }
    for (std::size_t h = 0; h < windows.horizon(); ++h) {
      margins(h, 1) =
          both ? margins(h, 0) : conformal_quantile(windows.scores(h, above), tails_.upper);
    }
    return true;
  }

  void issue(std::size_t series, Ticket& ticket) const override {
    const View<const double, 2> margins = margins_[series];
    for (std::size_t h = 0; h < ticket.steps.size(); ++h) {
      if (ticket.steps[h].is_open) ticket.steps[h].widen(margins(h, 0), margins(h, 1));
    }
  }

  static void fields(auto& self, auto&& visit) { visit("margins", self.margins_); }

 private:
  Tails tails_;
  Array<double, 3> margins_;  ///< (series, step, 2): how far down and how far up
};

}  // namespace

void FixedOffsetOptions::check_levels() const {
  if (symmetric) {
    require(!alpha_lo && !alpha_hi, "`alpha_lo` and `alpha_hi` apply only with `symmetric=False`");
    return;
  }
  require(alpha_lo && alpha_hi, "`symmetric=False` needs both `alpha_lo` and `alpha_hi`");
  require(std::abs(*alpha_lo + 1 - *alpha_hi - alpha) <= 1e-9, "the tails of `alpha_lo=", *alpha_lo,
          "` and `alpha_hi=", *alpha_hi, "` must add up to `alpha=", alpha,
          "`: alpha_lo + 1 - alpha_hi = alpha");
}

Tails SplitConformal::tails() const {
  if (symmetric) return symmetric_tails();
  const double upper = 1 - *alpha_hi;
  return {.is_symmetric = false,
          .lower = *alpha_lo,
          .upper = upper,
          .cause = *alpha_lo <= upper + 1e-12 ? concat("`alpha_lo=", *alpha_lo, "`")
                                              : concat("`alpha_hi=", *alpha_hi, "`")};
}

std::unique_ptr<MethodState> SplitConformal::start(const Layout& layout) const {
  return std::make_unique<FixedOffsets>(tails(), layout);
}

void ConformalizedQuantileRegression::check() const {
  const auto is_near = [](std::optional<double> given, double level) {
    return given && std::abs(*given - level) <= 1e-9;
  };
  if (symmetric && is_near(alpha_lo, alpha / 2) && is_near(alpha_hi, 1 - alpha / 2)) return;
  check_levels();
  require(symmetric || (alpha_lo < 0.5 && alpha_hi > 0.5),
          "`alpha_lo` must be below 0.5 and `alpha_hi` above it");
}

Tails ConformalizedQuantileRegression::tails() const {
  Tails tails = symmetric_tails();
  if (!symmetric && alpha_lo && alpha_hi) tails.levels = {*alpha_lo, *alpha_hi};
  return tails;
}

std::unique_ptr<MethodState> ConformalizedQuantileRegression::start(const Layout& layout) const {
  return std::make_unique<FixedOffsets>(tails(), layout);
}

}  // namespace forepanel

#include "forepanel/conformal/nexcp.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "conformal/fading_scores.hpp"
#include "forepanel/conformal/quantile.hpp"

namespace forepanel {
namespace {

/// The floor of a method that no number of scores satisfies.
constexpr std::size_t never = std::size_t{1} << 53U;

class FadingQuantiles final : public StateOf<FadingQuantiles> {
 public:
  FadingQuantiles(const Fading& fading, const Layout& layout)
      : fading_(fading),
        is_single_(layout.is_single),
        cells_(Array<FadingScores, 2>::uninitialized({layout.n_series, layout.horizon})) {}

  bool learn(SeriesWindows& windows) override {
    for (std::size_t h = 0; h < windows.horizon(); ++h) {
      cells_(windows.series(), h).assign(windows.scores(h, SeriesWindows::Side::either), fading_);
    }
    return true;
  }

  void issue(std::size_t series, Ticket& ticket) const override {
    for (std::size_t h = 0; h < ticket.steps.size(); ++h) {
      if (ticket.steps[h].is_open) ticket.steps[h].widen(cells_(series, h).quantile());
    }
  }

  void settle(std::size_t series, std::size_t h, const Ticket& ticket,
              std::size_t /*delay*/) override {
    cells_(series, h).add(rounded(ticket.steps[h].score(), is_single_), fading_);
  }

  /// "weights": the effective size, the least and the greatest weight of the fullest cell.
  [[nodiscard]] Reals attribute(std::string_view name) const override {
    if (name != "weights") return {};
    std::size_t n = 0;
    for (const FadingScores& cell : cells_.flat()) n = std::max(n, cell.count());
    Array<double, 1> summary({3}, not_a_number);
    summary(0) = fading_.effective_size(n);
    if (n > 0) {
      summary(1) = std::pow(fading_.rho, static_cast<double>(n - 1));
      summary(2) = 1;
    }
    return summary;
  }

  static void fields(auto& self, auto&& visit) { visit("cells", self.cells_); }

 private:
  Fading fading_;
  bool is_single_;
  Array<FadingScores, 2> cells_;  ///< (series, step)
};

}  // namespace

Floor NonexchangeableConformalPrediction::floor(std::size_t /*delay*/) const {
  const Fading fading(rho, alpha);
  const std::size_t least = conformal_floor(alpha);
  const auto is_enough = [&](std::size_t n) {
    const double total = fading.total(n);
    return fading.effective_size(n) >= static_cast<double>(least) - 1e-9 &&
           weighted_target(total, 1, alpha) <= total;
  };
  std::size_t low = std::min(least, never) - 1;
  std::size_t high = low + 1;
  while (high < never && !is_enough(high)) low = std::exchange(high, std::min(2 * high, never));
  while (low + 1 < high) {
    const std::size_t middle = std::midpoint(low, high);
    (is_enough(middle) ? high : low) = middle;
  }
  return {high, concat("`alpha=", alpha, "` with `rho=", rho, "`")};
}

std::unique_ptr<MethodState> NonexchangeableConformalPrediction::start(const Layout& layout) const {
  if (const Floor needed = floor(1);
      needed.count == never && on_insufficient != OnInsufficient::inf) {
    std::vector<std::size_t> all(layout.n_series);
    std::iota(all.begin(), all.end(), 0);
    reject_series(ErrorCode::insufficient_samples, std::move(all), {},
                  concat(needed.cause, " forgets too quickly for any number of windows to give a ",
                         "bound; use a larger `rho` or a lower coverage"));
  }
  return std::make_unique<FadingQuantiles>(Fading(rho, alpha), layout);
}

}  // namespace forepanel

#include "models/local/structural_search.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "forepanel/core/optimize.hpp"
#include "models/local/structural_likelihood.hpp"

namespace forepanel {
namespace {

using Variances = StructuralVariances;
using Part = double Variances::*;
template <class T>
using Lanes = StructuralLikelihood::Lanes<T>;

constexpr std::array<Part, 4> parts = {&Variances::noise, &Variances::level, &Variances::slope,
                                       &Variances::season};

/// Half the width of a central difference, and so the least value of a parameter.
constexpr double nudge = 2e-4;

/// The likelihood often has a peak for each part that might explain most. These starts favour each
/// in turn; the season's is the variance of an effect's change over one cycle.
constexpr Lanes<Variances> starts = {{{1, 0.02, 1e-6, 0.01},
                                      {1, 0.5, 1e-5, 0.02},
                                      {0.1, 1, 1e-4, 0.02},
                                      {0.1, 0.1, 1e-5, 1},
                                      {0.02, 1, 1e-4, 2},
                                      {1, 0.01, 3e-3, 0.02},
                                      {0.2, 0.1, 0.3, 0.05},
                                      {0.02, 0.1, 0.1, 3}}};

/// A variance is `knee * (exp(x) - 1)`: logarithmic where the data can tell it from 0, and linear
/// below, so that the search can reach 0 and leave it again.
class Search {
 public:
  Search(StructuralForm form, Variances given, std::span<const double> values)
      : form_(form), given_(given), values_(values), likelihood_(form, values) {
    for (const Part part : parts) {
      if (std::isnan(given.*part)) free_.push_back(part);
      if (given.*part > 0) is_relative_ = false;
    }
  }

  [[nodiscard]] StructuralEstimate run() {
    if (free_.empty()) return {given_};
    const auto m = static_cast<double>(form_.period);
    Lanes<Variances> tried{};
    for (std::size_t k = 0; k < tried.size(); ++k) {
      Variances start = starts[k];
      start.season *= 2 / (m * m);
      tried[k] = given_;
      for (const Part part : free_) tried[k].*part = start.*part;
    }
    const auto sums = likelihood_(tried, tried.size());
    Lanes<double> losses{};
    std::ranges::transform(sums, losses.begin(), [&](const auto& s) { return loss(s); });
    Lanes<std::size_t> ranking{};
    std::iota(ranking.begin(), ranking.end(), 0);
    std::ranges::stable_sort(ranking, {}, [&](std::size_t k) { return losses[k]; });
    const InnovationSums& first = sums[ranking[0]];
    StructuralEstimate best{tried[ranking[0]], is_relative_};
    const bool is_exact = !(first.squares > 1e-24 * first.count);
    if (is_relative_ && (is_exact || free_.size() == 1)) return best;

    // A gap makes each likelihood dearer by the period, so a long season gets a budget.
    const double cost = likelihood_.has_gaps() ? static_cast<double>(values_.size()) * m * m : 0;
    const std::size_t n_starts = cost > 2e6 ? 1 : 3;
    const int max_iterations = cost > 1e7 ? 20 : 100;
    double least = losses[ranking[0]];
    for (const std::size_t k : std::span(ranking).first(n_starts)) {
      if (!std::isfinite(losses[k])) break;
      place_knees(std::exp(sums[k].log_variances / sums[k].count) *
                  (is_relative_ ? 1 : std::clamp(sums[k].squares / sums[k].count, 1e-6, 1.0)));
      std::vector<double> x;
      x.reserve(free_.size());
      for (const Part part : free_) x.push_back(std::log1p(tried[k].*part / knees_.*part));
      const std::vector<double> lower(x.size(), nudge);
      const std::vector<double> upper(x.size(), 35);
      const Minimum found =
          minimize([&](auto at, auto gradient) { return evaluate(at, gradient); }, x,
                   {lower, upper, max_iterations, /*tolerance=*/1e-4, /*first_step=*/1});
      if (!(found.value < least - 1e-3)) continue;
      least = found.value;
      if (!is_relative_ || std::ranges::max(x) > nudge) std::ranges::replace(x, nudge, 0.0);
      best = {variances_at(x), is_relative_, !found.converged};
    }
    return best;
  }

 private:
  /// Minus the log-likelihood, but for a constant.
  [[nodiscard]] double loss(const InnovationSums& sums) const {
    const double fit = is_relative_ ? sums.count * std::log(sums.squares + 1e-300) : sums.squares;
    const double total = (sums.log_variances + fit) / 2;
    return std::isfinite(total) ? total : infinity;
  }

  /// `typical` is the variance of a one-step error.
  void place_knees(double typical) {
    const auto n = static_cast<double>(values_.size());
    const auto m = static_cast<double>(form_.period);
    knees_ = {.noise = 0.02 * typical,
              .level = 0.2 * typical / n,
              .slope = typical * std::max(10 / (n * n * n), 1e-8),
              .season = 0.2 * typical / (n * m)};
  }

  [[nodiscard]] Variances variances_at(std::span<const double> x) const {
    Variances result = given_;
    for (std::size_t i = 0; i < x.size(); ++i) {
      result.*free_[i] = knees_.*free_[i] * std::expm1(x[i]);
    }
    return result;
  }

  /// Two lanes for each parameter give the gradient, and their mean the value.
  double evaluate(std::span<const double> x, std::span<double> gradient) const {
    Lanes<Variances> tried{};
    tried.fill(variances_at(x));
    for (std::size_t i = 0; i < x.size(); ++i) {
      tried[2 * i].*free_[i] = knees_.*free_[i] * std::expm1(x[i] + nudge);
      tried[2 * i + 1].*free_[i] = knees_.*free_[i] * std::expm1(x[i] - nudge);
    }
    const auto sums = likelihood_(tried, 2 * x.size());
    double total = 0;
    for (std::size_t i = 0; i < x.size(); ++i) {
      const double above = loss(sums[2 * i]);
      const double below = loss(sums[2 * i + 1]);
      gradient[i] = (above - below) / (2 * nudge);
      total += above + below;
    }
    return total / static_cast<double>(2 * x.size());
  }

  StructuralForm form_;
  Variances given_;
  std::span<const double> values_;
  StructuralLikelihood likelihood_;
  std::vector<Part> free_;
  bool is_relative_ = true;
  Variances knees_;
};

}  // namespace

StructuralEstimate estimate_variances(StructuralForm form, StructuralVariances given,
                                      std::span<const double> values) {
  return Search(form, given, values).run();
}

}  // namespace forepanel

#pragma once

// How wide a forecast's bounds are, learned from the errors of earlier forecasts.
//
// A forecast comes with a first guess at the reach of its 80% interval. A log-linear quantile
// regression on a few signs corrects that guess, and the quantiles of the errors in the corrected
// unit give each level's multiple of it. All series and neighbouring steps share both, so widths
// are smooth. Little evidence leaves both near a prior.

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "forepanel/core/array.hpp"

namespace forepanel {

/// What is forecast; each has its own errors and prior. The first two follow `SeriesKind`.
enum class Subject : std::uint8_t { dense, sparse, total };

inline constexpr std::size_t n_subjects = 3;

/// What is known about an error before it is made. Each is a logarithm, and 0 if nothing is known.
struct Signs {
  enum Index : std::uint8_t {
    constant,
    step,
    lasting_errors,  ///< The series' own errors over their reaches, with a long memory.
    latest_errors,   ///< The same with a short one.
    discord,         ///< How far the models differ, over the reach.
    phase,           ///< The errors at this point of the season, over those at any.
    rise,            ///< The forecast over the recent level.
    jitter,          ///< Recent changes over the reach.
    scale,           ///< The seasonal naive error over the reach.
    growth,          ///< The recent level over the usual one.
    profile,         ///< This step's reach over the mean of all steps'.
    chance,          ///< Of a demand, over the usual one; only of sparse series.
    count
  };

  using Values = std::array<float, count>;

  /// Those that every forecast has; `step_index` counts from 0.
  [[nodiscard]] static Values at_step(std::size_t step_index);
};

/// The recent errors of one series or total, as multiples of their first reaches.
struct RecentErrors {
  double lasting_sum = 0;
  double lasting_weight = 0;
  double latest_sum = 0;
  double latest_weight = 0;

  /// How memories fade at a horizon.
  struct Pace {
    double period;  ///< The horizon, or a few steps if that is shorter.
    double lasting;
    double latest;

    explicit Pace(std::size_t horizon);
  };

  void pass_step(const Pace& pace);
  /// One of the errors of a forecast, whose weights add up to about 1 for each outcome.
  void add(double ratio, double weight);
  /// The only error of a forecast, such as that of its total.
  void add_alone(double ratio, double weight, const Pace& pace);

  /// The signs of a step of which nothing else is known.
  [[nodiscard]] Signs::Values signs_at(std::size_t step, const Pace& pace) const;

  static void fields(auto& self, auto&& visit) {
    visit("lasting_sum", self.lasting_sum);
    visit("lasting_weight", self.lasting_weight);
    visit("latest_sum", self.latest_sum);
    visit("latest_weight", self.latest_weight);
  }
};

/// A bounded sample of the errors of many series, in which newer errors count more.
///
/// It is a priority sample (Duffield, Lund and Thorup 2007), so weighted sums stay unbiased.
class ErrorPool {
 public:
  struct Entry {
    Signs::Values signs;
    double ratio;  ///< The error over its first reach, or `Demands::error_of`.
    std::size_t step;
    double weight;  ///< 1 unless other forecasts share the outcome.
    double luck;    ///< Uniform on (0, 1), and keyed by the series and time.
  };

  void add(const Entry& entry);
  void add(const ErrorPool& other);

  /// What is left of an error's weight after so many steps.
  [[nodiscard]] static double decay_over(double steps, const RecentErrors::Pace& pace);
  void pass_steps(double steps, const RecentErrors::Pace& pace);

  /// Drops the errors beyond the bound.
  void trim();

  [[nodiscard]] bool is_intact() const;

  static void fields(auto& self, auto&& visit) {
    visit("signs", self.signs_);
    visit("ratios", self.ratios_);
    visit("steps", self.steps_);
    visit("weights", self.weights_);
    visit("priorities", self.priorities_);
  }

 private:
  friend struct Widths;

  std::vector<float> signs_;  ///< (error, sign)
  std::vector<float> ratios_;
  std::vector<std::uint32_t> steps_;
  std::vector<float> weights_;
  std::vector<float> priorities_;
};

/// What an `ErrorPool` teaches.
struct Widths {
  std::vector<double> slopes;  ///< (sign)
  std::vector<double> knots;   ///< Logarithms of a few steps, from the first to the last.
  Array<double, 2> quantiles;  ///< (knot, normal score on an even grid), in corrected units
  double n_errors = 0;         ///< About how many independent errors it rests on.

  /// `horizon` is the number of steps that the pool may hold.
  [[nodiscard]] static Widths learn(const ErrorPool& pool, Subject subject, std::size_t horizon);

  /// What a first reach is multiplied by.
  [[nodiscard]] double correction(const Signs::Values& signs) const;

  /// Fills `out` with the quantiles of the error at standard normal `scores`, in corrected units.
  /// They rise with the score, and have its sign or are 0.
  void multiples(std::size_t step, std::span<const double> scores, std::span<double> out) const;

  [[nodiscard]] bool is_intact() const;

  static void fields(auto& self, auto&& visit) {
    visit("slopes", self.slopes);
    visit("knots", self.knots);
    visit("quantiles", self.quantiles);
    visit("n_errors", self.n_errors);
  }
};

}  // namespace forepanel

#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace forepanel {

/// Tests periods on several series at once.
///
/// Each series is whitened, and an F test asks whether its mean differs between the phases of a
/// period. Every period gets the whitening filter that suits it best, as in a likelihood ratio, so
/// that a season does not pass for persistence, nor persistence for a season.
class Periodicity {
 public:
  /// Series with fewer values say nothing.
  static constexpr std::size_t fewest_values = 8;

  struct Candidate {
    std::size_t period = 1;
    double cycles = 2;     ///< A series with fewer takes no part in its test.
    bool as_wave = false;  ///< Also test it as a sine wave.
  };

  /// What a regression leaves unexplained.
  struct Residual {
    double squares = 0;
    double freedom = 0;  ///< Degrees of freedom; 0 if it was not fitted.
  };

  explicit Periodicity(std::vector<Candidate> candidates);

  /// Adds a series, unless it is too short or a straight line. Says if it did.
  bool add(std::span<const double> values);

  [[nodiscard]] std::size_t n_series() const { return series_.size(); }

  /// The evidence that `period` explains more than its divisor `beyond`. If it does not, this is
  /// about standard normal, or nearer to zero.
  [[nodiscard]] double evidence(std::size_t period, std::size_t beyond = 1) const;

  /// The same for a sine wave, which shows a long, smooth season sooner.
  [[nodiscard]] double wave_evidence(std::size_t period) const;

 private:
  struct Fit {
    Residual phases;
    Residual wave;
  };

  struct Series {
    std::vector<Fit> fits;  ///< (period)
    double spikiness = 0;
  };

  void note_overlap(std::vector<double> surprises);
  [[nodiscard]] double pooled(std::size_t period, Residual Fit::* shape, std::size_t beyond) const;

  std::vector<Candidate> candidates_;
  std::vector<Series> series_;
  std::vector<double> last_surprises_;
  double overlap_ = 0;  ///< Sum of squared correlations of successive series, beyond chance.
};

}  // namespace forepanel

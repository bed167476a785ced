#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "forepanel/conformal/pid.hpp"

namespace forepanel {

/// The tracked quantile and the integral that bound one side of one cell, or both sides alike.
struct Controller {
  double tracked = not_a_number;  ///< NaN below the floor.
  double excess = 0;              ///< The sum of miss - alpha.
  double integral = 0;
  double largest = -infinity;  ///< Of all its scores.

  static void fields(auto& self, auto&& visit) {
    visit("tracked", self.tracked);
    visit("excess", self.excess);
    visit("integral", self.integral);
    visit("largest", self.largest);
  }
};

/// The latest scores of a cell, and their range.
struct RecentScores {
  static constexpr std::size_t capacity = 100;

  std::vector<double> ring;
  std::size_t count = 0;  ///< Of all that were ever added.
  double low = infinity;
  double high = -infinity;

  void add(double score);
  [[nodiscard]] Array<double, 1> oldest_first() const;

  static void fields(auto& self, auto&& visit) {
    visit("ring", self.ring);
    visit("count", self.count);
    visit("low", self.low);
    visit("high", self.high);
  }
};

/// The P and I terms of every cell. The caller supplies D, the "scorecast": a forecast of the
/// absolute residual if the tails are symmetric, else of the residual.
class Controllers {
 public:
  struct Cell {
    Controller upper;  ///< Serves both ends if the tails are symmetric.
    Controller lower;
    RecentScores recent;
    double gain = 0;
    std::size_t n_judged = 0;  ///< Settled forecasts that had bounds.
    std::size_t delay = 1;     ///< Of the latest score.
    /// Scores and their scorecasts in turn, kept until the floor is reached.
    std::vector<double> early;

    static void fields(auto& self, auto&& visit) {
      visit("upper", self.upper);
      visit("lower", self.lower);
      visit("recent", self.recent);
      visit("gain", self.gain);
      visit("n_judged", self.n_judged);
      visit("delay", self.delay);
      visit("early", self.early);
    }
  };

  Controllers(const ControllerOptions& options, const Tails& tails, const Layout& layout);

  [[nodiscard]] const Cell& cell(std::size_t series, std::size_t step) const {
    return cells_(series, step);
  }

  /// Sets the bounds of the open steps. `ticket.memo` must hold each step's scorecast, or NaN
  /// where no score is known yet.
  void issue(std::size_t series, Ticket& ticket) const;
  void settle(std::size_t series, std::size_t h, const Ticket& ticket, std::size_t delay);

  /// "KI" (series, step), and "tracked" and "integral", which have a last axis for
  /// the lower and the upper end unless the tails are symmetric.
  [[nodiscard]] Reals attribute(std::string_view name) const;

  /// To be called from the state's own `fields`, which has the shapes checked on loading.
  static void fields(auto& self, auto&& visit) { visit("cells", self.cells_); }

 private:
  void open(Cell& cell) const;
  [[nodiscard]] double threshold(const Controller& controller, double scorecast) const;

  ControllerOptions options_;
  bool is_symmetric_;
  double rate_;  ///< The miss rate that each controller aims for.
  std::size_t floor_;
  Array<Cell, 2> cells_;  ///< (series, step)
};

}  // namespace forepanel

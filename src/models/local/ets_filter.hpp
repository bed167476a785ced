#pragma once

#include <cmath>
#include <cstdint>
#include <string>
#include <vector>

namespace forepanel {

struct EtsForm {
  bool relative_error = false;  ///< Multiplicative, in the book's terms.
  bool has_trend = false;
  bool is_damped = false;
  bool has_season = false;
  bool relative_season = false;

  /// Such as "ETS(M,Ad,N)".
  [[nodiscard]] std::string name() const;

  static void fields(auto& self, auto&& visit) {
    visit("relative_error", self.relative_error);
    visit("has_trend", self.has_trend);
    visit("is_damped", self.is_damped);
    visit("has_season", self.has_season);
    visit("relative_season", self.relative_season);
  }
};

/// The recursion of every form. A part that the form lacks is zero and has zero weight.
struct EtsFilter {
  EtsForm form;
  double alpha = 0;
  double beta = 0;
  double gamma = 0;
  double phi = 1;
  double level = 0;
  double slope = 0;
  std::vector<double> season = {0};  ///< (phase)
  std::uint64_t phase = 0;           ///< Of the next step.

  /// The next forecast without its season.
  [[nodiscard]] double base() const { return level + phi * slope; }

  [[nodiscard]] double forecast() const {
    return form.relative_season ? base() * season[phase] : base() + season[phase];
  }

  /// Takes a step whose error is `in_level` in the units of the level, and so on.
  void move(double in_level, double in_season) {
    level = base() + alpha * in_level;
    slope = phi * slope + beta * in_level;
    season[phase] += gamma * in_season;
    if (++phase == season.size()) phase = 0;
  }

  /// Takes a step with the value `y`, which may be missing.
  void update(double y) {
    if (std::isnan(y)) {
      move(0, 0);
    } else if (form.relative_season) {
      move(y / season[phase] - base(), y / base() - season[phase]);
    } else {
      const double error = y - forecast();
      move(error, error);
    }
  }

  /// Takes a step with an innovation, relative if the errors are, and returns its value.
  double shock(double innovation) {
    const double expected = forecast();
    const double error = form.relative_error ? expected * innovation : innovation;
    if (form.relative_season) {
      move(base() * innovation, season[phase] * innovation);
    } else {
      move(error, error);
    }
    return expected + error;
  }

  static void fields(auto& self, auto&& visit) {
    visit("form", self.form);
    visit("alpha", self.alpha);
    visit("beta", self.beta);
    visit("gamma", self.gamma);
    visit("phi", self.phi);
    visit("level", self.level);
    visit("slope", self.slope);
    visit("season", self.season);
    visit("phase", self.phase);
  }
};

}  // namespace forepanel

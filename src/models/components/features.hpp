#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "forepanel/models/components/components.hpp"

namespace forepanel {

/// What the features of one series are made from.
struct FeatureInputs {
  Time start = 0;      ///< The time of row 0.
  Time trend_end = 0;  ///< The time at which the trend's position is 1.
  /// The values of each `Features::columns` from row 0. Absent ones and NaN have no effect.
  std::vector<std::span<const double>> columns;
};

/// The columns of the design matrix, made one row at a time: level, slope, bends, then the terms.
class Features {
 public:
  enum class Group : std::uint8_t { trend, seasonality, event, regressor };

  /// A covariate that is read.
  struct Source {
    std::string name;
    bool is_flag = false;   ///< An event or a condition, so 0 or 1.
    bool is_event = false;  ///< A quiet past says nothing of its future.
  };

  /// What is learned from the training panel.
  struct Basis {
    ComponentOptions settings;
    Calendar calendar;
    Time end = 0;
    double span = 1;  ///< The time in which the trend's position goes from 0 to 1.
    HolidayTable holidays;
    std::vector<double> centers;  ///< (future regressor)
    std::vector<double> spreads;  ///< (future regressor)

    [[nodiscard]] static Basis of(const ComponentOptions& options, const Panel& panel);

    static void fields(auto& self, auto&& visit) {
      visit("settings", self.settings);
      visit("calendar", self.calendar);
      visit("end", self.end);
      visit("span", self.span);
      visit("holidays", self.holidays);
      visit("centers", self.centers);
      visit("spreads", self.spreads);
    }
  };

  /// The cost of a fit grows with the cube of the number of features.
  static constexpr std::size_t max_size = 1000;

  explicit Features(Basis basis);

  [[nodiscard]] const Basis& basis() const { return basis_; }
  [[nodiscard]] std::size_t size() const { return groups_.size(); }
  /// The leading features, which make up the trend.
  [[nodiscard]] std::size_t n_trend() const { return size() - terms_.size(); }
  [[nodiscard]] const std::vector<ComponentTerm>& terms() const { return terms_; }
  [[nodiscard]] Group group(std::size_t j) const { return groups_[j]; }
  [[nodiscard]] bool is_bend(std::size_t j) const { return j >= 2 && j < n_trend(); }
  [[nodiscard]] bool is_multiplicative(std::size_t j) const {
    return j >= n_trend() && terms_[j - n_trend()].is_multiplicative;
  }
  [[nodiscard]] const std::vector<Source>& columns() const { return columns_; }
  /// The most rows by which an event acts after its date, and before it.
  [[nodiscard]] std::size_t lag() const { return lag_; }
  [[nodiscard]] std::size_t lead() const { return lead_; }

  /// Borrows the columns of series `i`. Integer times are each series' own, so they align on ends.
  /// @throws Error with code `invalid_data` if a column is absent or holds an unusable value.
  [[nodiscard]] FeatureInputs inputs(const Panel& panel, std::size_t i) const;

  /// The checked values of one column in series `i`.
  [[nodiscard]] std::span<const double> column(std::size_t c, const Panel& panel,
                                               std::size_t i) const;

  /// @throws Error that names column, series and date, unless `value` suits column `c`.
  void check_value(std::size_t c, double value, const std::string& id, std::size_t i, Time time,
                   bool is_future) const;

  /// Writes the features of one row, and returns its position in the trend.
  double row(const FeatureInputs& inputs, std::size_t row, std::span<double> x) const;

 private:
  struct Cycle {
    double period;  ///< In the calendar's units.
    int order;
    std::optional<std::size_t> condition;
  };
  struct Offset {
    std::size_t column;
    int steps;
  };

  void add_term(std::string name, Group group, ComponentOptions::Mode mode);
  [[nodiscard]] std::size_t position_of(const std::string& column) const;

  Basis basis_;
  std::vector<Source> columns_;
  std::vector<Group> groups_;
  std::vector<ComponentTerm> terms_;
  std::vector<double> changepoints_;
  std::vector<Cycle> cycles_;
  std::vector<Offset> offsets_;
  std::vector<std::size_t> regressors_;
  std::size_t lag_ = 0;
  std::size_t lead_ = 0;
};

/// The positions of the series, by id: an order of summation that does not depend on the panel's.
[[nodiscard]] std::vector<std::size_t> order_by_id(const Panel& panel);

/// Values that differ by no more than this count as constant.
inline constexpr double static_tolerance = 1e-12;

/// The value that a column holds throughout, else NaN. Empty cells are passed over.
[[nodiscard]] double constant_of(std::span<const double> values);

}  // namespace forepanel

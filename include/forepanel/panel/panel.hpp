#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "forepanel/core/error.hpp"
#include "forepanel/panel/calendar.hpp"

namespace forepanel {

/// When a covariate may be read.
enum class Role : std::uint8_t {
  fixed,         ///< Static: one value for each series.
  known_future,  ///< Also known for the dates to be forecast.
  historical,    ///< Never read past the origin.
};

struct Covariate {
  std::string name;
  Role role = Role::known_future;
  std::vector<double> values;  ///< One for each row of the panel.

  static void fields(auto& self, auto&& visit) {
    visit("name", self.name);
    visit("role", self.role);
    visit("values", self.values);
  }
};

/// A ragged panel's storage: flat values plus offsets. NaN is a missing value.
struct PanelData {
  Calendar calendar;
  std::vector<std::string> ids;       ///< (series)
  std::vector<Time> starts;           ///< (series), the time of each first row
  std::vector<std::int64_t> offsets;  ///< (series + 1), into the rows
  std::vector<double> values;         ///< (rows)
  std::vector<double> weights;        ///< (rows), or empty
  std::vector<Covariate> covariates;

  static void fields(auto& self, auto&& visit) {
    visit("calendar", self.calendar);
    visit("ids", self.ids);
    visit("starts", self.starts);
    visit("offsets", self.offsets);
    visit("values", self.values);
    visit("weights", self.weights);
    visit("covariates", self.covariates);
  }
};

/// Rows `begin` to `end - 1` of one series.
struct Slice {
  std::size_t series = 0;
  std::size_t begin = 0;
  std::size_t end = 0;
};

/// Immutable series of unequal lengths. Copies and slices share the storage.
class Panel {
 public:
  /// @throws Error with code `invalid_argument` if the sizes in `data` disagree.
  explicit Panel(PanelData data);

  /// Series "0", "1", ... on integer time from 0.
  [[nodiscard]] static Panel of(const std::vector<std::vector<double>>& series,
                                int season_length = 1);

  [[nodiscard]] std::size_t n_series() const { return slices_.size(); }
  [[nodiscard]] std::size_t n_rows() const;
  /// The rows that are not missing.
  [[nodiscard]] std::size_t n_values() const;
  [[nodiscard]] std::size_t median_length() const;
  [[nodiscard]] const Calendar& calendar() const { return *calendar_; }

  [[nodiscard]] std::size_t length(std::size_t i) const {
    return slices_[i].end - slices_[i].begin;
  }
  [[nodiscard]] std::span<const double> values(std::size_t i) const {
    return rows_of(data_->values, i);
  }
  [[nodiscard]] const std::string& id(std::size_t i) const { return data_->ids[slices_[i].series]; }

  /// A stable hash of the id. Key random streams and samples by it, never by position.
  [[nodiscard]] std::uint64_t key(std::size_t i) const;

  /// The time of a row, which may lie outside the series.
  [[nodiscard]] Time time(std::size_t i, std::int64_t row) const;
  [[nodiscard]] Time last_time(std::size_t i) const;

  /// How many rows of a series are dated up to `limit`.
  [[nodiscard]] std::size_t rows_until(std::size_t i, Time limit) const;

  /// Sample weights; empty if all rows count alike.
  [[nodiscard]] std::span<const double> weights(std::size_t i) const;

  [[nodiscard]] std::size_t n_covariates() const { return data_->covariates.size(); }
  [[nodiscard]] const std::string& covariate_name(std::size_t c) const {
    return data_->covariates[c].name;
  }
  [[nodiscard]] Role covariate_role(std::size_t c) const { return data_->covariates[c].role; }
  [[nodiscard]] std::optional<std::size_t> find_covariate(std::string_view name) const;
  [[nodiscard]] std::span<const double> covariate(std::size_t c, std::size_t i) const {
    return rows_of(data_->covariates[c].values, i);
  }

  /// One series for each slice. A slice may be empty.
  [[nodiscard]] Panel slice(std::span<const Slice> slices) const;
  [[nodiscard]] Panel select(std::span<const std::size_t> series) const;

  /// Every series without its last `count` rows.
  [[nodiscard]] Panel drop_last(std::size_t count) const;

  /// The last `count` rows of every series.
  [[nodiscard]] Panel keep_last(std::size_t count) const;

  /// The same rows, on a calendar with another season.
  [[nodiscard]] Panel with_season(int season_length) const;

  /// A copy of the rows in view, to change or to save.
  [[nodiscard]] PanelData copy_data() const;

  /// Throws an `Error` that reads "series A, B and 3 more: <problem>" and lists all offenders.
  [[noreturn]] void reject(ErrorCode code, std::vector<std::size_t> offenders,
                           std::string_view problem) const;

  /// @throws Error with code `too_short` if a series has fewer than `needed` rows.
  void require_length(std::size_t needed, std::string_view model) const;

  /// @throws Error with code `invalid_data` if a series has a missing value.
  void require_complete(std::string_view model) const;

 private:
  Panel(const Panel& whole, std::vector<Slice> slices);

  [[nodiscard]] std::span<const double> rows_of(const std::vector<double>& column,
                                                std::size_t i) const {
    const Slice& slice = slices_[i];
    return {column.data() + data_->offsets[slice.series] + slice.begin, length(i)};
  }

  std::shared_ptr<const PanelData> data_;
  std::shared_ptr<const Calendar> calendar_;
  std::vector<Slice> slices_;
};

}  // namespace forepanel

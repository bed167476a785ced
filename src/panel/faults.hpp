#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "forepanel/core/error.hpp"
#include "forepanel/panel/calendar.hpp"

namespace forepanel {

/// Gathers the series that have one kind of fault, and describes the first case.
class Faults {
 public:
  explicit Faults(std::span<const std::string> ids) : ids_(ids) {}

  template <class Describe>
  void add(std::size_t series, const Describe& describe) {
    if (offenders_.empty()) first_case_ = concat("series ", ids_[series], " ", describe());
    if (offenders_.empty() || offenders_.back() != series) offenders_.push_back(series);
  }

  /// Ascending.
  [[nodiscard]] std::span<const std::size_t> offenders() const { return offenders_; }

  void raise(const char* reason, std::string_view way_out) const {
    if (offenders_.empty()) return;
    const std::size_t others = offenders_.size() - 1;
    const std::string likewise = others > 0 ? concat(" (", others, " more series likewise)") : "";
    Error error(ErrorCode::invalid_data, concat(first_case_, likewise, "; ", way_out), offenders_);
    for (const std::size_t i : offenders_) error.ids.push_back(ids_[i]);
    error.details = {{"reason", reason}};
    throw std::move(error);
  }

 private:
  std::span<const std::string> ids_;
  std::vector<std::size_t> offenders_;
  std::string first_case_;
};

/// "on 2024-05-03", or "at step 7".
[[nodiscard]] inline std::string when(const Calendar& calendar, Time time) {
  return (calendar.is_dated() ? "on " : "at ") + calendar.format(time);
}

}  // namespace forepanel

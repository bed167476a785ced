#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "pipeline/outlook.hpp"
#include "pipeline/ranking.hpp"

namespace forepanel {

/// Refits the winners on all rows, and gathers each series' forecast and bounds.
class Issuer {
 public:
  Issuer(const Panel& panel, const RunOptions& options, const Setup& setup,
         const std::vector<Trial>& trials, const Outlook& outlook, Notes& notes);

  /// Forecasts each of `series` with the first model of `order` that accepts it, and with naive
  /// if none does. What is shared is learned from the rows known at `moment`.
  void issue(std::vector<std::size_t> series, const Order& order, std::optional<Time> moment);

  /// The forecast in long form, once every series has been issued.
  [[nodiscard]] Table table() const;

  /// How many series each model forecast.
  [[nodiscard]] const std::map<std::string, std::size_t>& winners() const { return winners_; }

 private:
  /// Returns the series that `model` rejects.
  Failures issue_with(const Model& model, const Trial* trial, std::vector<std::size_t> series,
                      std::optional<Time> moment);
  void record(const Model& model, const Trial* trial, const std::vector<std::size_t>& series,
              const Forecast& forecast, std::optional<Time> moment);

  const Panel& panel_;
  const RunOptions& options_;
  const Setup& setup_;
  const std::vector<Trial>& trials_;
  const Outlook& outlook_;
  Notes& notes_;
  std::size_t horizon_;
  std::vector<double> levels_;
  Array<double, 2> mean_;
  Array<double, 2> median_;
  Array<double, 3> bounds_;  ///< (series, step, level)
  std::map<std::string, std::size_t> winners_;
};

}  // namespace forepanel

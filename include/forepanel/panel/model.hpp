#pragma once

#include <cstddef>
#include <memory>
#include <string_view>

#include "forepanel/core/value.hpp"
#include "forepanel/panel/forecast.hpp"
#include "forepanel/panel/future.hpp"
#include "forepanel/panel/note.hpp"
#include "forepanel/panel/panel.hpp"

namespace forepanel {

class FittedModel;
class Model;
class Reader;
class Writer;

using FittedPtr = std::shared_ptr<const FittedModel>;
using ModelPtr = std::shared_ptr<const Model>;

/// A model that has seen a panel. Immutable, so threads share it freely.
class FittedModel {
 public:
  virtual ~FittedModel() = default;

  /// The next `horizon` steps of every series.
  [[nodiscard]] virtual Forecast forecast(std::size_t horizon, const Future& future) const = 0;

  /// Moves the origins over `new_rows` without refitting. It has the same series in the same
  /// order; some may have no rows.
  [[nodiscard]] virtual FittedPtr advance(const Panel& new_rows) const = 0;

  /// Keeps what was learned across series, and forecasts the series of `history` from their
  /// ends. They may be new. A local model shares nothing, so it fits them afresh.
  [[nodiscard]] virtual FittedPtr serve(const Panel& history) const = 0;

  /// What the fit padded or substituted.
  [[nodiscard]] virtual Notes notes() const { return {}; }

  virtual void save(Writer& global, Writer& series) const = 0;
};

/// A model's checked options. Immutable.
class Model {
 public:
  virtual ~Model() = default;

  /// Its name in the registry, such as "seasonal_naive".
  [[nodiscard]] virtual std::string_view name() const = 0;
  [[nodiscard]] virtual Value::Map options() const = 0;

  /// Whether one series' forecast depends on the other series.
  [[nodiscard]] virtual bool is_shared() const = 0;

  /// The fewest rows from which it forecasts a series.
  [[nodiscard]] virtual std::size_t min_length(const Calendar& calendar) const = 0;

  /// This model, set up to forecast `horizon` steps.
  [[nodiscard]] virtual ModelPtr for_horizon(std::size_t horizon) const = 0;

  /// @throws Error whose `series` lists all that cannot be fitted, if the fault lies with some.
  [[nodiscard]] virtual FittedPtr fit(const Panel& panel) const = 0;

  /// Reads what `FittedModel::save` wrote.
  [[nodiscard]] virtual FittedPtr load(Reader& global, Reader& series) const = 0;
};

/// Writes both parts of a fit to one place, as a member of something larger.
void save_fitted(const FittedModel& fitted, Writer& writer);
[[nodiscard]] FittedPtr load_fitted(const Model& model, Reader& reader);

}  // namespace forepanel

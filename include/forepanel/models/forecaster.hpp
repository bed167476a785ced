#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "forepanel/core/saved.hpp"
#include "forepanel/core/table.hpp"
#include "forepanel/panel/model.hpp"
#include "forepanel/panel/origins.hpp"

namespace forepanel {

/// `forecast`, of the series of `origins`, in the long form of `Forecaster::predict`.
[[nodiscard]] Table to_table(const Origins& origins, const Forecast& forecast,
                             std::span<const double> levels = {});

/// A fitted model that knows its series and their dates.
class Forecaster {
 public:
  /// Fits `model` to `panel`.
  Forecaster(ModelPtr model, const Panel& panel);

  [[nodiscard]] static Forecaster load(const Saved& saved);
  [[nodiscard]] Saved save() const;

  [[nodiscard]] const ModelPtr& model() const { return model_; }
  [[nodiscard]] const FittedPtr& fitted() const { return fitted_; }
  [[nodiscard]] const Origins& origins() const { return origins_; }

  [[nodiscard]] Forecast forecast(std::int64_t horizon, const Future& future = {}) const;

  /// The forecast in long form: id, time, step, mean, median and quantiles. Without `levels`
  /// (coverage in percent), the quantiles are those that the model learned.
  [[nodiscard]] Table predict(std::int64_t horizon, const Future& future = {},
                              std::span<const double> levels = {}) const;

  /// Moves on over new rows of some or all series, without refitting.
  [[nodiscard]] Forecaster advance(const Panel& new_rows) const;

  /// The same fit of a neural model, which predicts on another back end.
  /// @throws Error with code `unsupported` if the model has no back ends, or that one cannot run.
  [[nodiscard]] Forecaster to_backend(std::string_view backend) const;

 private:
  Forecaster(ModelPtr model, FittedPtr fitted, Origins origins);

  ModelPtr model_;
  FittedPtr fitted_;
  Origins origins_;
};

}  // namespace forepanel

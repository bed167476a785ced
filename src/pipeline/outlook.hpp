#pragma once

#include "pipeline/job.hpp"

namespace forepanel {

/// The known-future covariates that `rows`, which may be null, give for the steps to be forecast.
///
/// A covariate that never changed stays as it is, and a stale series for which nothing was given
/// falls back to the models without covariates.
/// @throws Error with code `invalid_data` for any other missing value, with its column, series and
///   date.
[[nodiscard]] Future outlook_of(const Panel& panel, const Rows* rows, const Job& job);

}  // namespace forepanel

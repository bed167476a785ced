#pragma once

#include "pipeline/job.hpp"

namespace forepanel {

/// The known-future covariates that `rows`, which may be null, give for the steps to be forecast.
///
/// With `aggregate` they are averaged like `past`, the rows behind the panel; without those, `rows`
/// must hold them too. `future_fill` covers what they lack, and its note replaces an earlier one.
/// Beyond that, a covariate that never changed stays as it is, and a stale series for which nothing
/// was given falls back to the models without covariates.
/// @throws Error with code `invalid_data` for any other missing value, with its column, series and
///   date.
[[nodiscard]] Future outlook_of(const Panel& panel, const Rows* rows, const Job& job, Notes& notes,
                                const Rows* past = nullptr);

}  // namespace forepanel

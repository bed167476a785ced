#include "forepanel/scoring/rule_arrays.hpp"

#include <array>
#include <cmath>
#include <initializer_list>
#include <vector>

#include "forepanel/core/error.hpp"
#include "forepanel/core/parallel.hpp"
#include "forepanel/scoring/rules.hpp"

namespace forepanel::scores {
namespace {

using Rows = View<const double, 2>;

template <class Rule>
Result for_cells(std::size_t count, const Rule& rule, std::size_t steps = 1) {
  auto scores = Result::uninitialized({count});
  parallel_each(count, grain_for(steps), [&](std::size_t cell) { scores(cell) = rule(cell); });
  return scores;
}

/// Calls `rule(cell, its draws)`.
template <class Rule>
Result for_draws(const Draws& draws, const Rule& rule) {
  require(draws.n_draws >= 1, "each cell needs at least 1 draw");
  auto scores = Result::uninitialized({draws.n_cells});
  parallel_blocks(draws.n_cells, grain_for(draws.n_draws), [&](std::size_t begin, std::size_t end) {
    std::vector<double> values(draws.n_draws);
    for (std::size_t cell = begin; cell < end; ++cell) {
      for (std::size_t d = 0; d < values.size(); ++d) values[d] = draws(cell, d);
      scores(cell) = rule(cell, values);
    }
  });
  return scores;
}

/// The size that all arguments share.
std::size_t shared(std::initializer_list<std::size_t> sizes) {
  const std::size_t first = *sizes.begin();
  for (const std::size_t size : sizes) {
    require(size == first, "the arguments differ in size: ", first, " and ", size);
  }
  return first;
}

void require_rates(PerCell rates, const char* name) {
  for (const double rate : rates) {
    require(rate > 0 && rate < 1, "`", name, "` must lie strictly between 0 and 1, not ", rate);
  }
}

/// Checks one rate for all of `count` cells, or one for each, and returns the stride between them.
std::size_t rate_stride(PerCell rates, std::size_t count, const char* name) {
  require_rates(rates, name);
  if (rates.size() == 1) return 0;
  shared({count, rates.size()});
  return 1;
}

void require_ordered(PerCell lower, PerCell upper) {
  for (std::size_t i = 0; i < lower.size(); ++i) {
    require(!(lower[i] > upper[i]), "`lower` is above `upper` at flat position ", i, ": ", lower[i],
            " > ", upper[i]);
  }
}

double over_scale(double error, double scale) {
  require(!(scale < 0), "`scale` is negative: ", scale);
  return scale > 0 ? error / scale : not_a_number;
}

/// The mean loss of each row.
template <class Loss>
Result mean_losses(Rows observed, Rows forecast, PerCell scales, const Loss& loss) {
  const std::size_t steps = shared({observed.extent(1), forecast.extent(1)});
  require(steps >= 1, "`observed` needs at least 1 step");
  const auto mean = [&](std::size_t i) {
    double sum = 0;
    for (std::size_t t = 0; t < steps; ++t) sum += loss(observed(i, t), forecast(i, t));
    return sum / static_cast<double>(steps);
  };
  return for_cells(shared({observed.extent(0), forecast.extent(0), scales.size()}), mean, steps);
}

}  // namespace

Result crps(PerCell observed, const Draws& draws, bool fair) {
  const std::size_t count = shared({observed.size(), draws.n_cells});
  require(draws.n_draws >= (fair ? 2U : 1U),
          fair ? "the fair CRPS needs at least 2 draws" : "the CRPS needs at least 1 draw");
  auto scores = Result::uninitialized({count});
  parallel_blocks(count, DrawSorter::grain(draws.n_draws), [&](std::size_t begin, std::size_t end) {
    DrawSorter sorted(draws);
    for (std::size_t cell = begin; cell < end; ++cell) {
      scores(cell) = crps_of_sorted(observed[cell], sorted(cell), fair);
    }
  });
  return scores;
}

Result pit(PerCell observed, const Draws& draws, PerCell jitter) {
  shared({observed.size(), draws.n_cells, jitter.size()});
  return for_draws(draws, [&](std::size_t i, PerCell values) {
    require(jitter[i] >= 0 && jitter[i] <= 1, "`jitter` must lie from 0 to 1, not ", jitter[i]);
    return forepanel::pit(observed[i], values, jitter[i]);
  });
}

Result logmeanexp(const Draws& log_densities) {
  return for_draws(log_densities,
                   [](std::size_t, PerCell values) { return density_score(values).elpd; });
}

Result ess_kish(const Draws& log_densities) {
  return for_draws(log_densities,
                   [](std::size_t, PerCell values) { return density_score(values).ess_kish; });
}

Result absolute_error(PerCell observed, PerCell forecast) {
  return for_cells(shared({observed.size(), forecast.size()}), [&](std::size_t i) {
    return forepanel::absolute_error(observed[i], forecast[i]);
  });
}

Result squared_error(PerCell observed, PerCell forecast) {
  return for_cells(shared({observed.size(), forecast.size()}), [&](std::size_t i) {
    return forepanel::squared_error(observed[i], forecast[i]);
  });
}

Result scaled_error(PerCell observed, PerCell forecast, PerCell scales) {
  return for_cells(shared({observed.size(), forecast.size(), scales.size()}), [&](std::size_t i) {
    return over_scale(forepanel::absolute_error(observed[i], forecast[i]), scales[i]);
  });
}

Result mase_scale(Rows histories, int season_length) {
  const auto scale = [&](std::size_t i) {
    return forepanel::mase_scale(histories[i], season_length);
  };
  return for_cells(histories.extent(0), scale, histories.extent(1));
}

Result rmsse_scale(Rows histories, int season_length) {
  const std::array whole{histories.extent(1)};
  const auto scale = [&](std::size_t i) {
    return rmsse_scales(histories[i], season_length, whole)[0];
  };
  return for_cells(histories.extent(0), scale, histories.extent(1));
}

Result mase(Rows observed, Rows forecast, PerCell scales) {
  const Result means = mean_losses(observed, forecast, scales, [](double y, double point) {
    return forepanel::absolute_error(y, point);
  });
  return for_cells(scales.size(), [&](std::size_t i) { return over_scale(means(i), scales[i]); });
}

Result rmsse(Rows observed, Rows forecast, PerCell scales) {
  const Result means = mean_losses(observed, forecast, scales, [](double y, double point) {
    return forepanel::squared_error(y, point);
  });
  return for_cells(scales.size(),
                   [&](std::size_t i) { return over_scale(std::sqrt(means(i)), scales[i]); });
}

Result pinball(PerCell observed, PerCell quantiles, PerCell levels) {
  const std::size_t count = shared({observed.size(), quantiles.size()});
  const std::size_t stride = rate_stride(levels, count, "level");
  return for_cells(count, [&](std::size_t i) {
    return forepanel::pinball(observed[i], quantiles[i], levels[i * stride]);
  });
}

Result interval_score(PerCell observed, PerCell lower, PerCell upper, PerCell alphas) {
  const std::size_t count = shared({observed.size(), lower.size(), upper.size()});
  const std::size_t stride = rate_stride(alphas, count, "alpha");
  require_ordered(lower, upper);
  return for_cells(count, [&](std::size_t i) {
    return forepanel::interval_score(observed[i], lower[i], upper[i], alphas[i * stride]);
  });
}

Result coverage(PerCell observed, PerCell lower, PerCell upper) {
  const std::size_t count = shared({observed.size(), lower.size(), upper.size()});
  require_ordered(lower, upper);
  return for_cells(count, [&](std::size_t i) { return covered(observed[i], lower[i], upper[i]); });
}

Result width(PerCell lower, PerCell upper) {
  const std::size_t count = shared({lower.size(), upper.size()});
  require_ordered(lower, upper);
  return for_cells(count, [&](std::size_t i) { return upper[i] - lower[i]; });
}

Result weighted_interval_score(PerCell observed, PerCell median, Rows lower, Rows upper,
                               std::span<const double> alphas) {
  const std::size_t count =
      shared({observed.size(), median.size(), lower.extent(0), upper.extent(0)});
  require(lower.extent(1) == alphas.size() && upper.extent(1) == alphas.size(), "`alpha` has ",
          count_of(alphas.size(), "value"), " for ", count_of(lower.extent(1), "interval"));
  require_rates(alphas, "alpha");
  require_ordered({lower.data(), lower.size()}, {upper.data(), upper.size()});
  return for_cells(count, [&](std::size_t i) {
    return forepanel::weighted_interval_score(observed[i], median[i], lower[i], upper[i], alphas);
  });
}

}  // namespace forepanel::scores

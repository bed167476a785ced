#include "forepanel/reserving/book.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <utility>

#include "forepanel/core/parallel.hpp"
#include "forepanel/scoring/rules.hpp"

namespace forepanel {
namespace {

/// `given`, else `usual`, else the only field of the kind.
std::string choose_field(const Triangle& triangle, const std::string& given, std::string_view usual,
                         bool is_exposure, std::string_view option) {
  if (!given.empty()) return triangle.fields[triangle.field_index(given)];
  std::vector<std::string> candidates;
  for (std::uint32_t field = 0; field < triangle.fields.size(); ++field) {
    if (triangle.fields[field] == usual) return std::string(usual);
    if (triangle.is_exposure(field) == is_exposure) candidates.push_back(triangle.fields[field]);
  }
  require(candidates.size() == 1, "the model reads the field '", usual, "', but the triangle has ",
          list_items(triangle.fields, 12), "; name one with `", option, "`");
  return candidates[0];
}

double to_digits(double value, int decimals) {
  const double unit = std::pow(10, decimals);
  return std::round(value * unit) / unit;
}

std::vector<double> checked_levels(std::vector<double> levels) {
  for (const double level : levels) {
    require(level > 0 && level < 100, "`percentiles` must lie between 0 and 100; got ", level);
    const auto is_opposite = [&](double other) { return std::abs(level + other - 100) < 1e-9; };
    require(level >= 1 || std::ranges::any_of(levels, is_opposite),
            "`percentiles` are in percent: write ", to_digits(100 * level, 9), ", not ", level,
            "; or, if that low a percentile is meant, add ", to_digits(100 - level, 9),
            " beside it");
  }
  std::ranges::sort(levels);
  levels.erase(std::unique(levels.begin(), levels.end()), levels.end());
  return levels;
}

double latest_total(const LossCohort& cohort) {
  if (cohort.losses.empty()) return not_a_number;
  double total = 0;
  for (std::size_t origin = 0; origin < cohort.n_origins(); ++origin) {
    if (const auto step = cohort.latest_step(origin)) total += cohort.losses(origin, *step);
  }
  return total;
}

/// What had been paid on each origin when its losses were last valued, and the total.
std::vector<double> latest_paid(const LossCohort& losses, const LossCohort& paid) {
  std::vector<double> amounts(losses.n_origins() + 1, not_a_number);
  amounts.back() = 0;
  for (std::size_t origin = 0; origin < losses.n_origins(); ++origin) {
    const auto found = std::ranges::find(paid.origins, losses.origins[origin]);
    const auto step = losses.latest_step(origin);
    for (std::size_t own = 0; step && found != paid.origins.end() && own < paid.n_steps(); ++own) {
      if (paid.lag(own) != losses.lag(*step)) continue;
      amounts[origin] = paid.losses(found - paid.origins.begin(), own);
    }
    amounts.back() += amounts[origin];
  }
  return amounts;
}

/// The factors that a model states or, failing that, those by which its projection grows.
std::vector<double> factors_of(const LossCohort& cohort, const Reserves& reserves,
                               const Table& parameters) {
  const std::size_t last = cohort.n_steps() - 1;
  std::vector<double> factors;
  for (std::size_t step = 0; step <= last; ++step) {
    const std::string name = step == last ? "tail" : concat("factor_", cohort.lag(step));
    const auto stated = std::ranges::find(parameters.columns, name, &Column::name);
    if (stated != parameters.columns.end() && stated->reals.size() == 1) {
      factors.push_back(stated->reals[0]);
      continue;
    }
    double from = 0;
    double to = 0;
    for (std::size_t origin = 0; origin < cohort.n_origins(); ++origin) {
      if (step < last && cohort.latest_step(origin) > step) continue;
      from += reserves.projected(origin, step);
      to += step == last ? reserves.ultimate[origin] : reserves.projected(origin, step + 1);
    }
    factors.push_back(from == 0 ? not_a_number : to / from);
  }
  return factors;
}

Array<double, 2> percentiles_of(const Array<double, 2>& ultimates, const Reserves& reserves,
                                std::span<const double> levels) {
  const std::size_t width = ultimates.extent(1);
  DrawSorter sorted(
      {ultimates.data(), width, ultimates.extent(0), 1, static_cast<std::ptrdiff_t>(width)});
  auto result = Array<double, 2>::uninitialized({width, levels.size()});
  for (std::size_t k = 0; k < width; ++k) {
    const std::span<const double> draws = sorted(k);
    for (std::size_t level = 0; level < levels.size(); ++level) {
      result(k, level) = quantile_of_sorted(draws, levels[level] / 100) - reserves.latest[k];
    }
  }
  return result;
}

/// Says so if the draws of the total are too skewed for its reserve and error to describe them.
std::string describe_skew(View<const double, 2> ultimates, const Reserves& reserves) {
  const std::size_t width = ultimates.extent(1);
  const Draws totals{ultimates.data() + width - 1, 1, ultimates.extent(0), 0,
                     static_cast<std::ptrdiff_t>(width)};
  DrawSorter sorter(totals);
  const std::span<const double> sorted = sorter(0);
  const double latest = reserves.latest.back();
  const double size = std::abs(reserves.ultimate.back());
  const double reserve = reserves.ultimate.back() - latest;
  const auto finding = [&](std::string_view what, std::string_view figure, double value) {
    const auto shown = [](double x) { return to_digits(x, std::abs(x) < 1000 ? 2 : 0); };
    return concat(what, ": a reserve of ", shown(reserve), " has ", figure, " of ", shown(value),
                  "; the data say little, so check against another model");
  };
  // By Cantelli's inequality, under 1% of any distribution lies 10 errors above its mean.
  if (const double high = quantile_of_sorted(sorted, 0.99) - latest;
      high > reserve + 10 * reserves.se.back() + 1e-6 * size) {
    return finding("the upper percentiles are far larger than the standard error allows",
                   "a 99th percentile", high);
  }
  if (const double median = quantile_of_sorted(sorted, 0.5) - latest;
      reserve - median > std::max(reserve / 3, size / 20)) {
    return finding("the reserve lies far above the median of its draws", "a median", median);
  }
  return {};
}

}  // namespace

ReserveRequest ReserveRequest::resolved(const Triangle& triangle) const {
  const ReserveEntry& entry = find_reserve_model(model);
  const ReserveTraits& traits = entry.traits;
  ReserveRequest full{.model = model, .options = entry.resolve(options), .paid_field = paid_field};
  full.fields.losses =
      choose_field(triangle, fields.losses, traits.default_field, false, "loss_field");
  // Without any, the model decides: some of its variants may need none.
  if (traits.reads_premium && !(fields.premium.empty() && triangle.exposures.empty())) {
    full.fields.premium =
        choose_field(triangle, fields.premium, "earned_premium", true, "premium_field");
  }
  if (traits.reads_reported) {
    full.fields.reported =
        choose_field(triangle, fields.reported, "reported_loss", false, "reported_field");
    require(full.fields.reported != full.fields.losses, model,
            " fits paid and reported losses together; name the latter with `reported_field`");
  }
  if (!paid_field.empty()) (void)triangle.field_index(paid_field);
  return full;
}

std::string scored_field(const Triangle& triangle, const std::string& given) {
  return choose_field(triangle, given, ReserveTraits{}.default_field, false, "loss_field");
}

CohortFit CohortFit::of(const Triangle& triangle, std::size_t position,
                        const ReserveRequest& request, const Posterior* saved) {
  require(position < triangle.n_cohorts(), "the triangle has no such cohort");
  CohortFit result{triangle.select_cohorts({position}), request.resolved(triangle)};
  result.source = result.triangle.cohort(0, result.request.fields);
  if (!result.source.refusal.empty()) fail(ErrorCode::invalid_data, result.source.refusal);
  result.fit =
      find_reserve_model(request.model).fit(result.request.options, result.source.cohort, saved);
  return result;
}

std::string CohortFit::warning(View<const double, 2> ultimates) const {
  return fit->posterior() != nullptr ? std::string() : describe_skew(ultimates, fit->reserves());
}

ReserveBook::ReserveBook(Triangle triangle, const ReserveRequest& request,
                         std::vector<double> levels)
    : triangle_(std::move(triangle)),
      request_(request.resolved(triangle_)),
      levels_(checked_levels(std::move(levels))),
      cohorts_(triangle_.n_cohorts()) {
  const ReserveEntry& model = find_reserve_model(request_.model);
  std::atomic<std::size_t> n_done = 0;
  const auto fit_one = [&](std::size_t position) {
    TriangleCohort source = triangle_.cohort(position, request_.fields);
    ReservePtr fit;
    try {
      if (source.refusal.empty()) fit = model.fit(request_.options, source.cohort, nullptr);
    } catch (const Error& error) {
      if (!is_refusal(error)) throw;
      source.refusal = error.what();
    }
    cohorts_[position] = summarise(position, std::move(source), fit.get());
    report_progress("fitting",
                    static_cast<double>(++n_done) / static_cast<double>(cohorts_.size()));
  };
  if (cohorts_.size() == 1) {
    fit_one(0);  // Outside a loop, its chains get the threads.
  } else {
    parallel_for(cohorts_.size(), fit_one);
  }
}

ReserveBook::ReserveBook(const CohortFit& fit, std::vector<double> levels)
    : triangle_(fit.triangle), request_(fit.request), levels_(checked_levels(std::move(levels))) {
  cohorts_.push_back(summarise(0, fit.source, fit.fit.get()));
}

CohortReserves ReserveBook::summarise(std::size_t position, TriangleCohort source,
                                      const ReserveFit* fit) const {
  CohortReserves result{.position = position, .source = std::move(source)};
  const LossCohort& cohort = result.source.cohort;
  result.latest = latest_total(cohort);
  if (fit == nullptr) return result;
  result.reserves = fit->reserves();
  result.factors = factors_of(cohort, result.reserves, fit->parameters());
  result.reserves.projected = {};
  result.diagnostics = fit->diagnostics();
  if (!request_.paid_field.empty()) {
    const TriangleCohort paid = triangle_.cohort(position, {.losses = request_.paid_field});
    result.paid = latest_paid(cohort, paid.cohort);
  }
  // The draws also tell why a fit has no errors, and whether a posterior's mean describes it.
  const bool wants_draws =
      !levels_.empty() || std::isnan(result.reserves.se.back()) || fit->posterior() != nullptr;
  if (!wants_draws || !find_reserve_model(request_.model).traits.has_draws) return result;
  try {
    const Array<double, 2> ultimates = fit->predict();
    if (!levels_.empty()) result.percentiles = percentiles_of(ultimates, result.reserves, levels_);
    result.skew = describe_skew(ultimates, result.reserves);
  } catch (const Error& error) {
    if (!is_refusal(error)) throw;
    result.caveat = error.what();
  }
  return result;
}

double require_agreement(const ReserveFit& fit) {
  constexpr double tolerance = 1e-5;
  const Array<double, 2> own = fit.training_log_lik();
  const Array<double, 2> scored = fit.log_lik_at(fit.training_cells());
  double gap = own.shape() == scored.shape() ? 0 : infinity;
  for (std::size_t i = 0; i < own.size() && gap < infinity; ++i) {
    if (own.data()[i] == scored.data()[i]) continue;
    const double distance = std::abs(own.data()[i] - scored.data()[i]);
    gap = std::isnan(distance) ? infinity : std::max(gap, distance);
  }
  if (gap > tolerance) {
    fail(ErrorCode::fit_failed, "the held-out scorer misses the fit's own log likelihood by ", gap,
         ", so its densities cannot be trusted");
  }
  return gap;
}

}  // namespace forepanel

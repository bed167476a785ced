#include "forepanel/reserving/board.hpp"

#include <algorithm>
#include <atomic>
#include <map>
#include <memory>
#include <utility>

#include "forepanel/core/parallel.hpp"
#include "forepanel/reserving/holdout.hpp"

namespace forepanel {
namespace {

/// A cohort that has cells to score.
struct Contest {
  std::size_t position = 0;         ///< In the triangle.
  std::size_t on_diagonal = 0;      ///< Among the diagonal's cohorts.
  std::vector<std::int64_t> cells;  ///< Among the held-out cells, in the order of `index_into`.
};

std::vector<Contest> find_contests(const Triangle& triangle, const HoldoutDiagonal& diagonal,
                                   std::span<const std::int64_t> cell_of_row) {
  std::map<std::vector<std::string>, std::size_t> positions;
  for (std::size_t k = 0; k < triangle.n_cohorts(); ++k) positions.emplace(triangle.segments[k], k);
  std::vector<Contest> contests(diagonal.cohorts.size());
  for (std::size_t k = 0; k < contests.size(); ++k) {
    contests[k].position = positions.at(diagonal.cohorts[k].segments);
    contests[k].on_diagonal = k;
  }
  for (std::size_t row = 0; row < cell_of_row.size(); ++row) {
    if (cell_of_row[row] == HoldoutCells::no_cell) continue;
    contests[diagonal.cells[row].cohort].cells.push_back(cell_of_row[row]);
  }
  std::erase_if(contests, [](const Contest& contest) { return contest.cells.empty(); });
  return contests;
}

/// One axis of one model. Each is a forecast of its own, so that a cohort can lose just one.
class AxisScorer {
 public:
  AxisScorer(const ReserveTraits& traits, Axis axis, const CellsPtr& cells, ScoreOptions options)
      : axis_(axis), is_offered_(offers(traits, axis)) {
    options.scores = {axis == Axis::draws ? "crps" : "elpd"};
    scored_ = std::make_shared<ScoredForecast>(std::string(traits.name), cells, options);
    for (const Axis any : {Axis::draws, Axis::density}) {
      if (!offers(traits, any)) {
        scored_->decline(any, {natural_reason(any), {}});
      } else if (any != axis) {
        scored_->decline(any, {Reason::not_offered, {}});
      }
    }
  }

  void decline(const Contest& contest, Reason reason, const Error& error) const {
    if (!is_offered_) return;
    const auto cell = static_cast<std::size_t>(contest.cells[0]);
    scored_->decline(axis_, {reason, error.what()}, scored_->cells()->cohort_of(cell));
  }

  void score(const Contest& contest, const ReserveFit& fit, std::span<const LossCell> cells) const {
    if (!is_offered_) return;
    try {
      if (axis_ == Axis::density) require_agreement(fit);
      const auto values = axis_ == Axis::draws ? fit.predict_at(cells) : fit.log_lik_at(cells);
      // A settled triangle is predicted without error.
      ForecastArrays arrays{.cells = contest.cells, .exact = true, .strict = false};
      (axis_ == Axis::draws ? arrays.draws : arrays.log_density) =
          Draws{values.data(), cells.size(), values.extent(0), 1, std::ssize(cells)};
      scored_->add(arrays);
    } catch (const Error& error) {
      if (!is_refusal(error)) throw;
      decline(contest, Reason::scoring_refused, error);
    }
  }

  [[nodiscard]] ScoredPtr result() const { return scored_; }

 private:
  static bool offers(const ReserveTraits& traits, Axis axis) {
    return axis == Axis::draws ? traits.has_draws : traits.has_density;
  }

  Axis axis_;
  bool is_offered_;
  std::shared_ptr<ScoredForecast> scored_;
};

void score_cohort(const Triangle& training, const ReserveRequest& request,
                  const HoldoutDiagonal& diagonal, const Contest& contest,
                  std::span<const AxisScorer> axes) {
  const TriangleCohort source = training.cohort(contest.position, request.fields);
  Reason reason = Reason::fit_failed;
  try {
    if (!source.refusal.empty()) fail(ErrorCode::invalid_data, source.refusal);
    const ReservePtr fit =
        find_reserve_model(request.model).fit(request.options, source.cohort, nullptr);
    reason = Reason::scoring_refused;
    const std::vector<LossCell> cells = index_into(diagonal, contest.on_diagonal, source.cohort);
    for (const AxisScorer& axis : axes) axis.score(contest, *fit, cells);
  } catch (const Error& error) {
    if (!is_refusal(error)) throw;
    for (const AxisScorer& axis : axes) axis.decline(contest, reason, error);
  }
}

std::vector<ReserveRequest> on_one_field(const Triangle& triangle,
                                         std::span<const ReserveRequest> requests) {
  require(!requests.empty(), "`models` needs a model to score");
  const std::string field = scored_field(triangle, requests[0].fields.losses);
  std::vector<ReserveRequest> resolved;
  for (ReserveRequest request : requests) {
    require(std::ranges::count(requests, request.model, &ReserveRequest::model) == 1, request.model,
            " is named twice; give each model once");
    require(request.fields.losses.empty() || request.fields.losses == field,
            "models are compared on one field, but ", request.model, " is given another");
    request.fields.losses = field;
    resolved.push_back(request.resolved(triangle));
  }
  return resolved;
}

}  // namespace

Time default_cutoff(const Triangle& triangle) {
  const std::vector<Time> dates = triangle.eval_dates();
  if (dates.size() < 2) {
    fail(ErrorCode::invalid_data, "the losses have one valuation, so none can be held out");
  }
  const Time end = Calendar{.unit = Calendar::Unit::month}.shift(triangle.origins().back(),
                                                                 triangle.origin_months);
  const auto later = std::lower_bound(dates.begin() + 1, dates.end() - 1, end);
  return *(later - 1);
}

std::vector<std::string> comparable_models(const Triangle& triangle, LossFields fields) {
  fields.losses = scored_field(triangle, fields.losses);
  const bool has_premium = !fields.premium.empty() || !triangle.exposures.empty();
  const bool has_reported =
      !fields.reported.empty() || (fields.losses != "reported_loss" &&
                                   std::ranges::count(triangle.fields, "reported_loss") > 0);
  std::vector<std::string> names;
  for (const ReserveEntry& model : reserve_models()) {
    const ReserveTraits& traits = model.traits;
    if (traits.has_draws && (has_premium || !traits.reads_premium) &&
        (has_reported || !traits.reads_reported)) {
      names.emplace_back(traits.name);
    }
  }
  return names;
}

ForecastPanel compare_reserve_models(const Triangle& triangle,
                                     std::span<const ReserveRequest> requests,
                                     std::optional<Time> as_of, bool fair) {
  const std::vector<ReserveRequest> models = on_one_field(triangle, requests);
  DiagonalRequest wanted{.as_of = as_of ? *as_of : default_cutoff(triangle),
                         .fields = {models[0].fields.losses}};
  for (const ReserveRequest& model : models) {
    if (wanted.premium.empty()) wanted.premium = model.fields.premium;
  }
  const Triangle training = triangle.as_of(wanted.as_of);
  const HoldoutDiagonal diagonal = next_diagonal(triangle.to_cumulative(), wanted);
  std::vector<std::int64_t> cell_of_row;
  const auto cells = std::make_shared<const HoldoutCells>(HoldoutCells::of(diagonal, cell_of_row));
  const std::vector<Contest> contests = find_contests(triangle, diagonal, cell_of_row);
  if (contests.empty()) {
    fail(ErrorCode::invalid_data, "no cell of the diagonal after ", cells->as_of(),
         " has an origin and an age that were seen by then; choose a later `as_of`");
  }

  const ScoreOptions options{.task = "next_diagonal", .fair = fair};
  std::vector<AxisScorer> scorers;  // (model, axis)
  for (const ReserveRequest& model : models) {
    for (const Axis axis : {Axis::draws, Axis::density}) {
      scorers.emplace_back(find_reserve_model(model.model).traits, axis, cells, options);
    }
  }
  const std::size_t n_tasks = contests.size() * models.size();
  std::atomic<std::size_t> n_done = 0;
  parallel_for(n_tasks, [&](std::size_t task) {
    const std::size_t model = task % models.size();
    score_cohort(training, models[model], diagonal, contests[task / models.size()],
                 std::span(scorers).subspan(2 * model, 2));
    report_progress("fitting", static_cast<double>(++n_done) / static_cast<double>(n_tasks));
  });
  std::vector<ScoredPtr> forecasts;
  forecasts.reserve(scorers.size());
  for (const AxisScorer& scorer : scorers) forecasts.push_back(scorer.result());
  return align_panel(forecasts, triangle.units);
}

}  // namespace forepanel

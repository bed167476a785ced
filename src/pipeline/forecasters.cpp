#include "pipeline/forecasters.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <optional>
#include <utility>

#include "forepanel/backtest/eras.hpp"
#include "forepanel/core/archive.hpp"
#include "forepanel/models/registry.hpp"
#include "pipeline/trial.hpp"

namespace forepanel {
namespace {

using Series = std::vector<std::size_t>;
using Cohort = Forecasters::Cohort;

/// One model's turn in a consultation.
struct Turn {
  const Job& job;
  const Share& share;
  std::size_t column;
  Opinions& opinions;
  Notes& notes;
  Failures failures{};

  [[nodiscard]] bool has_answer(std::size_t i) const {
    return !std::isnan(opinions(i, column, 0).mean);
  }

  void ask(const FittedModel& fitted, const Series& series) const {
    const Forecast forecast = fitted.forecast(job.horizon(), share.future.select(series));
    require_intact(forecast.n_series() == series.size());
    take_opinions(forecast, series, column, opinions);
  }

  /// Asks about as many of `series` as `prepare` accepts.
  template <class Prepare>
  Cohort ask_afresh(Series series, const Prepare& prepare) {
    FittedPtr fitted;
    series = attempt(share.panel, std::move(series), failures,
                     [&](const Panel& chosen, const Series& kept) {
                       fitted = prepare(chosen);
                       ask(*fitted, kept);
                     });
    if (!series.empty()) std::ranges::move(fitted->notes(), std::back_inserter(notes));
    for (const std::size_t i : series) {
      if (!has_answer(i))
        failures.push_back({i, ErrorCode::fit_failed, "its forecast is not finite"});
    }
    return {std::move(series), std::move(fitted)};
  }

  void ask_shared(const SharedFits& shared, const Series& wanted) {
    std::vector<Series> served(shared.fits.size());
    for (const std::size_t i : wanted) {
      const Time end = moment_after(share.panel, i, share.panel.length(i));
      if (const auto k = latest_until(shared.moments, end)) {
        served[*k].push_back(i);
      } else {
        failures.push_back({i, shared.unserved.code,
                            shared.fits.empty() ? shared.unserved.reason
                                                : "it learned from rows after this series' end"});
      }
    }
    for (std::size_t k = 0; k < served.size(); ++k) {
      ask_afresh(std::move(served[k]),
                 [&](const Panel& chosen) { return shared.fits[k]->serve(chosen); });
    }
  }

  /// Returns false if the cohort cannot go on, or is mostly dead weight.
  bool move_on(Cohort& cohort, std::span<const std::size_t> n_unchanged) const {
    std::vector<Slice> new_rows;
    for (std::size_t& i : cohort.series) {
      if (i != no_origin && n_unchanged[i] == 0) i = no_origin;
      new_rows.push_back(i == no_origin ? Slice{}
                                        : Slice{i, n_unchanged[i], share.panel.length(i)});
    }
    if (4 * std::ranges::count(cohort.series, no_origin) > 3 * std::ssize(cohort.series))
      return false;
    try {
      cohort.fitted = cohort.fitted->advance(share.panel.slice(new_rows));
      ask(*cohort.fitted, cohort.series);
    } catch (const Error& error) {
      if (error.series.empty()) throw;
      return false;
    }
    for (std::size_t& i : cohort.series) {
      if (i != no_origin && !has_answer(i)) i = no_origin;
    }
    return true;
  }

  void ask_local(const Model& model, std::vector<Cohort>& cohorts, Series wanted,
                 std::span<const std::size_t> n_unchanged) {
    std::erase_if(cohorts, [&](Cohort& cohort) { return !move_on(cohort, n_unchanged); });
    std::erase_if(wanted, [&](std::size_t i) { return has_answer(i); });
    Cohort fresh =
        ask_afresh(std::move(wanted), [&](const Panel& chosen) { return model.fit(chosen); });
    if (!fresh.series.empty()) cohorts.push_back(std::move(fresh));
  }
};

/// The members that refused one series, and the first one's reason.
struct Refusals {
  std::vector<std::string> labels;
  std::string cause;
};

}  // namespace

View<const Opinion, 2> Consultation::of(std::size_t series) const {
  return has_any(opinions[series]) ? opinions[series] : fallback[series];
}

Consultation Forecasters::consult(const Job& job, const Share& share, const Series& wanted,
                                  std::span<const std::size_t> n_unchanged) {
  const std::vector<Member>& members = job.setup.members;
  const std::size_t n_series = share.panel.n_series();
  Consultation answers{.opinions = {{n_series, members.size(), job.horizon()}, Opinion{}}};
  cohorts_.resize(members.size());
  std::map<std::size_t, Refusals> refusals;
  for (std::size_t m = 0; m < members.size(); ++m) {
    Turn turn{job, share, m, answers.opinions, answers.notes};
    if (members[m].model->is_shared()) {
      turn.ask_shared(job.fits[m], wanted);
    } else {
      turn.ask_local(*members[m].model->for_horizon(job.horizon()), cohorts_[m], wanted,
                     n_unchanged);
    }
    for (const Failure& failure : turn.failures) {
      Refusals& own = refusals[failure.series];
      if (own.labels.empty()) own.cause = cause_of(failure);
      own.labels.push_back(members[m].label);
    }
  }

  Series unserved;
  for (const auto& [i, own] : refusals) {
    const bool is_served = has_any(std::as_const(answers.opinions)[i]);
    if (!is_served) unserved.push_back(i);
    const std::string names = list_items(own.labels, own.labels.size());
    answers.notes.push_back(
        {share.panel.id(i), is_served ? "models_left_out" : "fallback_model",
         concat(is_served ? "Forecast without " : "Forecast with naive in place of ", names, ": ",
                own.cause, ".")});
  }
  if (unserved.empty()) return answers;
  answers.fallback = {{n_series, 1, job.horizon()}, Opinion{}};
  Turn turn{job, share, 0, answers.fallback, answers.notes};
  turn.ask_afresh(unserved, [](const Panel& chosen) { return make_model("naive")->fit(chosen); });
  if (!turn.failures.empty()) {
    share.panel.reject(ErrorCode::invalid_data, {turn.failures[0].series}, turn.failures[0].reason);
  }
  return answers;
}

void Forecasters::save(Writer& writer) const {
  for (const std::vector<Cohort>& cohorts : cohorts_) {
    std::vector<Series> series(cohorts.size());
    std::ranges::transform(cohorts, series.begin(), &Cohort::series);
    writer.write(series);
    for (const Cohort& cohort : cohorts) save_fitted(*cohort.fitted, writer);
  }
}

Forecasters Forecasters::load(Reader& reader, const Job& job, std::size_t n_series) {
  Forecasters loaded;
  for (const Member& member : job.setup.members) {
    const ModelPtr model = member.model->for_horizon(job.horizon());
    std::vector<Cohort>& cohorts = loaded.cohorts_.emplace_back();
    for (Series& series : reader.read<std::vector<Series>>()) {
      require_intact(std::ranges::all_of(
          series, [&](std::size_t i) { return i < n_series || i == no_origin; }));
      cohorts.push_back({std::move(series), load_fitted(*model, reader)});
    }
  }
  return loaded;
}

}  // namespace forepanel

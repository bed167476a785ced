// The tables of a run.

#include <algorithm>
#include <array>
#include <utility>

#include "forepanel/panel/origins.hpp"
#include "pipeline/group_totals.hpp"
#include "pipeline/groups.hpp"
#include "pipeline/id_order.hpp"
#include "pipeline/state.hpp"

namespace forepanel {
namespace {

/// Adds `forecast`, `forecast-median` if the rows have one, and the bounds.
template <class RowOf>
void add_forecasts(Table& table, const RunOptions& options, bool has_median, const RowOf& row_of) {
  std::vector<std::string> names = {"forecast"};
  if (has_median) names.emplace_back("forecast-median");
  for (const double level : interval_quantiles(options.level))
    names.push_back(quantile_column(level));
  std::vector<std::vector<double>> columns(names.size(), std::vector<double>(table.n_rows()));
  for (std::size_t row = 0; row < table.n_rows(); ++row) {
    const std::span<const double> values = row_of(row);
    for (std::size_t k = 0; k < columns.size(); ++k) columns[k][row] = values[k];
  }
  for (std::size_t k = 0; k < names.size(); ++k) table.add_reals(names[k], std::move(columns[k]));
}

/// The order of `origins_with_newcomers`, of which the first `n_known` are the history's.
std::vector<std::size_t> with_newcomers_in_place(const Origins& origins, std::size_t n_known) {
  return in_id_order(origins.ids, std::array{std::span(origins.ids).first(n_known)});
}

/// A row of `Run::scores`.
struct ScoreRow {
  Source source;
  std::int64_t key;
  const Marks* marks;
};

std::vector<ScoreRow> rows_of(const std::map<Tally::Key, Marks>& by_key) {
  std::vector<ScoreRow> rows;
  rows.reserve(by_key.size());
  for (const auto& [key, marks] : by_key) rows.push_back({key.first, key.second, &marks});
  return rows;
}

/// Joins neighbouring keys of each source into periods, each of which takes its middle key.
std::map<Tally::Key, Marks> in_periods(const std::map<Tally::Key, Marks>& by_key) {
  constexpr std::size_t cells_of_period = 100;
  constexpr std::size_t least_periods = 4;
  constexpr std::size_t most_periods = 48;
  std::map<Tally::Key, Marks> periods;
  for (const Source source : {Source::backtest, Source::issued}) {
    std::vector<ScoreRow> rows = rows_of(by_key);
    std::erase_if(rows, [&](const ScoreRow& row) { return row.source != source; });
    std::size_t n_cells = 0;
    for (const ScoreRow& row : rows) n_cells += static_cast<std::size_t>(row.marks->n_cells);
    const std::size_t count =
        std::min(rows.size(), std::clamp(n_cells / cells_of_period, least_periods, most_periods));
    for (std::size_t k = 0; k < count; ++k) {
      const std::size_t begin = k * rows.size() / count;
      const std::size_t end = (k + 1) * rows.size() / count;
      Marks& period = periods[{source, rows[(begin + end - 1) / 2].key}];
      for (std::size_t row = begin; row < end; ++row) period.add(*rows[row].marks);
    }
  }
  return periods;
}

std::vector<ScoreRow> rows_of(const std::vector<const Track*>& tracks) {
  std::vector<ScoreRow> rows;
  for (const Source source : {Source::backtest, Source::issued}) {
    for (std::size_t i = 0; i < tracks.size(); ++i) {
      const Marks& marks =
          source == Source::issued ? tracks[i]->since_issue : tracks[i]->in_backtests;
      if (marks.n_cells > 0) rows.push_back({source, static_cast<std::int64_t>(i), &marks});
    }
  }
  return rows;
}

}  // namespace

std::vector<const Track*> RunState::tracks() const {
  std::vector<const Track*> all(history.n_series());
  for (const Block& block : blocks) {
    for (std::size_t k = 0; k < block.tracks.size(); ++k)
      all[block.positions[k]] = &block.tracks[k];
  }
  return all;
}

const RunOptions& Run::options() const { return state_->job.options; }
const Panel& Run::history() const { return state_->history; }
const Table& Run::leaderboard() const { return state_->leaderboard; }

Table Run::forecast() const {
  const std::size_t horizon = state_->job.horizon();
  const std::vector<const Track*> tracks = state_->tracks();
  const Origins origins = origins_with_newcomers(*state_);
  const std::vector<std::size_t> order = with_newcomers_in_place(origins, tracks.size());
  Origins sorted{.calendar = origins.calendar};
  for (const std::size_t i : order) {
    sorted.ids.push_back(origins.ids[i]);
    sorted.times.push_back(origins.times[i]);
  }
  Table table = sorted.future_rows(horizon);
  add_forecasts(table, options(), true, [&](std::size_t row) {
    const std::size_t i = order[row / horizon];
    return (i < tracks.size() ? tracks[i]->open.back().told
                              : state_->newcomers.told)[row % horizon];
  });
  return table;
}

Table Run::totals() const {
  const Job& job = state_->job;
  const Terms terms = job.terms();
  const std::vector<GroupTotal> of_groups =
      group_totals(state_->census, state_->tally, job.clock, terms);
  std::vector<std::vector<std::string>> groups(job.group_columns.size());
  std::vector<std::int64_t> series;
  std::vector<Time> times;
  std::vector<std::int64_t> steps;
  std::vector<std::int64_t> counts;
  std::vector<std::span<const double>> values;
  const auto add_group = [&](const std::string& group) {
    for (std::size_t c = 0; c < groups.size(); ++c) groups[c].push_back(group_value(group, c));
  };
  for (const GroupTotal& total : of_groups) {
    add_group(total.group);
    series.push_back(-1);
    times.push_back(job.calendar.shift(job.last, static_cast<std::int64_t>(total.first_step) + 1));
    steps.push_back(static_cast<std::int64_t>(total.n_steps));
    counts.push_back(total.n_series);
    values.emplace_back(total.values);
  }
  const std::vector<const Track*> tracks = state_->tracks();
  const Origins origins = origins_with_newcomers(*state_);
  for (const std::size_t i : with_newcomers_in_place(origins, tracks.size())) {
    if (terms.total_steps == 0) break;
    const bool is_new = i >= tracks.size();
    if (!groups.empty()) add_group(is_new ? "" : state_->groups[i]);
    series.push_back(static_cast<std::int64_t>(i));
    times.push_back(job.calendar.shift(origins.times[i], 1));
    steps.push_back(static_cast<std::int64_t>(terms.total_steps));
    counts.push_back(1);
    values.emplace_back(is_new ? state_->newcomers.total : tracks[i]->open.back().total);
  }

  Table table;
  for (std::size_t c = 0; c < groups.size(); ++c) {
    table.add_texts("group:" + job.group_columns[c], groups[c]);
  }
  table.add_coded("id", std::move(series), origins.ids, Column::Kind::series);
  table.add_integers("time", std::move(times), Column::Kind::time);
  table.add_integers("steps", std::move(steps));
  table.add_integers("n_series", std::move(counts));
  add_forecasts(table, options(), false, [&](std::size_t row) { return values[row]; });
  return table;
}

Table Run::weights() const {
  const std::vector<const Track*> tracks = state_->tracks();
  Table table = Origins::of(history()).future_rows(1);
  table.columns.pop_back();
  const std::vector<Member>& members = state_->job.setup.members;
  for (std::size_t m = 0; m < members.size(); ++m) {
    std::vector<double> weights(tracks.size());
    std::ranges::transform(tracks, weights.begin(),
                           [m](const Track* one) { return one->weights[m]; });
    table.add_reals(members[m].label, std::move(weights));
  }
  return table;
}

Table Run::scores(ScoresBy rows, bool is_pooled) const {
  const Tally& tally = state_->tally;
  std::map<Tally::Key, Marks> by_key;
  if (rows == ScoresBy::source) {
    for (const auto& [key, marks] : tally.by_step) by_key[{key.first, 0}].add(marks);
  } else if (rows != ScoresBy::series) {
    const auto& each = rows == ScoresBy::step ? tally.by_step : tally.by_time;
    by_key = is_pooled ? in_periods(each) : each;
  }
  const std::vector<ScoreRow> found =
      rows == ScoresBy::series ? rows_of(state_->tracks()) : rows_of(by_key);
  std::vector<std::int64_t> sources;
  std::vector<std::int64_t> keys;
  std::vector<const Marks*> marks;
  for (const ScoreRow& row : found) {
    sources.push_back(row.source == Source::issued ? 1 : 0);
    keys.push_back(row.key);
    marks.push_back(row.marks);
  }
  Table table;
  table.add_coded("source", std::move(sources), {"backtest", "issued"});
  if (rows == ScoresBy::series) {
    table.add_coded("id", std::move(keys), Origins::of(history()).ids, Column::Kind::series);
  } else if (rows == ScoresBy::step) {
    table.add_integers("step", std::move(keys));
  } else if (rows == ScoresBy::time) {
    const bool is_dated = history().calendar().is_dated();
    table.add_integers("time", std::move(keys),
                       is_dated ? Column::Kind::time : Column::Kind::integer);
  }
  add_marks(table, marks, state_->job.coverages());
  return table;
}

}  // namespace forepanel

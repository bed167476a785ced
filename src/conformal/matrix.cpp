#include "forepanel/conformal/matrix.hpp"

#include <algorithm>
#include <cmath>

#include "forepanel/conformal/windows.hpp"
#include "forepanel/core/parallel.hpp"

namespace forepanel {
namespace {

using Label = std::function<std::string(std::int64_t)>;

/// Undoes the rounding of decimal arithmetic: (1 - 0.8) / 2 is 0.09999999999999998.
double tidy(double value) { return std::round(value * 1e12) / 1e12; }

/// The first duplicate or gap of one series whose times are ranks.
std::string first_fault(const Rows& rows, std::size_t series, bool is_gap, const Label& label) {
  std::vector<Time> ranks;
  for (std::size_t row = 0; row < rows.times.size(); ++row) {
    if (static_cast<std::size_t>(rows.series[row]) != series) continue;
    if (!is_gap || !std::isnan(rows.values[row])) ranks.push_back(rows.times[row]);
  }
  std::ranges::sort(ranks);
  const auto at = std::ranges::adjacent_find(
      ranks, [is_gap](Time a, Time b) { return is_gap ? b > a + 1 : b == a; });
  return concat("series ", rows.ids[series],
                is_gap ? " has a gap: no value at " : " has duplicate rows at ",
                label(*at + (is_gap ? 1 : 0)));
}

/// `make_panel`, with the ways out that a matrix leaves.
Panel sorted_panel(const Rows& rows, const MatrixOptions& options, const Label& label) {
  try {
    Notes notes;
    return make_panel(rows, {.freq = options.freq.value_or("1")}, notes);
  } catch (const Error& error) {
    const Value details(error.details);
    const Value* reason = details.find("reason");
    const bool is_gap = reason != nullptr && *reason == Value("gap");
    if (!is_gap && (reason == nullptr || *reason != Value("duplicate"))) throw;
    std::string fault = error.what();
    fault.resize(std::min(fault.size(), fault.rfind("; ")));
    if (!options.freq) {
      fault = first_fault(rows, error.series[0], is_gap, label);
      if (error.series.size() > 1) {
        fault += concat(" (", error.series.size() - 1, " more series likewise)");
      }
    }
    Error reworded(error.code,
                   concat(fault, is_gap ? "; fill it in, as only the start of a row may be empty"
                                        : "; remove them or add them up"),
                   error.series);
    reworded.ids = error.ids;
    reworded.details = error.details;
    throw Error(reworded);
  }
}

}  // namespace

std::vector<std::size_t> history_lengths(const Reals& history, std::span<const std::string> ids) {
  require(history.rank() == 2 && (ids.empty() || history.extent(0) == ids.size()),
          "a history must have shape (", ids.empty() ? "series" : concat(ids.size()),
          ", time), not ", shape_text(history.shape()));
  std::vector<std::size_t> lengths(history.extent(0));
  parallel_each(lengths.size(), grain_for(history.row_size()), [&](std::size_t series) {
    std::vector<double> buffer;
    const auto row = history.row(series, buffer);
    const auto first = std::ranges::find_if_not(row, [](double x) { return std::isnan(x); });
    const bool is_whole = std::all_of(first, row.end(), [](double x) { return std::isfinite(x); });
    lengths[series] = is_whole ? static_cast<std::size_t>(row.end() - first) : 0;
  });
  std::vector<std::size_t> offenders;
  for (std::size_t series = 0; series < lengths.size(); ++series) {
    if (lengths[series] == 0) offenders.push_back(series);
  }
  if (offenders.empty()) return lengths;
  reject_series(ErrorCode::invalid_data, std::move(offenders), ids,
                "the history is empty, or has a NaN or an infinite value after its start. Only "
                "padding on the left may be NaN; fill gaps, and align series on their last value");
}

Reals to_matrix(const Panel& panel, bool is_single) {
  std::size_t width = 0;
  for (std::size_t i = 0; i < panel.n_series(); ++i) width = std::max(width, panel.length(i));
  Reals matrix = Reals::uninitialized({panel.n_series(), width}, is_single);
  const std::vector<double> padding(width, not_a_number);
  parallel_each(panel.n_series(), grain_for(width), [&](std::size_t i) {
    const std::size_t start = width - panel.length(i);
    matrix.set_row(i, std::span(padding).first(start));
    matrix.set_row(i, panel.values(i), start);
  });
  return matrix;
}

Panel rows_for_matrix(Rows rows, std::span<const std::int64_t> ranks, const MatrixOptions& options,
                      const Label& label) {
  require(rows.values.size() == ranks.size() && rows.series.size() == ranks.size(),
          "`values`, `series_ids` and `time_index` must be equally long, not ", rows.values.size(),
          ", ", rows.series.size(), " and ", ranks.size());
  if (!options.freq) {
    rows.is_dated = false;
    rows.times = ranks;
    rows.instants = {};
  }
  const std::vector<double> rank_column(ranks.begin(), ranks.end());
  rows.covariates = {{"rank", Role::historical, rank_column}};
  Panel panel = sorted_panel(rows, options, label);

  // `make_panel` drops empty ends and empty series, which a matrix must not hide.
  std::vector<std::int64_t> ends(rows.ids.size(), 0);
  for (std::size_t row = 0; row < ranks.size(); ++row) {
    std::int64_t& end = ends[static_cast<std::size_t>(rows.series[row])];
    end = std::max(end, ranks[row]);
  }
  std::vector<std::size_t> hollow;
  std::vector<std::size_t> early;
  const std::int64_t last = std::ranges::max(ends);
  for (std::size_t series = 0, i = 0; series < ends.size(); ++series) {
    const bool is_kept = i < panel.n_series() && panel.id(i) == rows.ids[series];
    if (!is_kept || panel.covariate(0, i++).back() != static_cast<double>(ends[series])) {
      hollow.push_back(series);
    }
    if (ends[series] < last) early.push_back(series);
  }
  if (!hollow.empty()) {
    reject_series(ErrorCode::invalid_data, std::move(hollow), rows.ids,
                  "the last value is NaN; fill it in or drop the row");
  }
  if (!early.empty() && options.align == MatrixOptions::Align::calendar) {
    const std::string problem =
        concat("they end early, ", rows.ids[early[0]], " at ", label(ends[early[0]]),
               " rather than ", label(last), "; drop them, or use `align=end`");
    reject_series(ErrorCode::invalid_data, std::move(early), rows.ids, problem);
  }
  return panel;
}

std::vector<double> level_to_quantiles(double level) {
  require(level > 0 && level < 100, "`level` must be strictly between 0 and 100, not ", level);
  return {tidy((100 - level) / 200), tidy((100 + level) / 200)};
}

double quantiles_to_level(double low, double high) {
  require(low > 0 && low < high && high < 1 && std::abs(low + high - 1) <= 1e-9,
          "the quantiles must lie in (0, 1), equally far below and above 0.5, not at ", low,
          " and ", high);
  return std::round((high - low) * 1e12) / 1e10;
}

}  // namespace forepanel

#include "forepanel/panel/panel.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "forepanel/core/random.hpp"

namespace forepanel {

Panel::Panel(PanelData data) {
  const std::size_t n = data.ids.size();
  const std::size_t rows = data.values.size();
  require(data.starts.size() == n && data.offsets.size() == n + 1 && data.offsets.front() == 0 &&
              data.offsets.back() == std::ssize(data.values) &&
              std::ranges::is_sorted(data.offsets),
          "a panel needs an id and a start for each series, and offsets that rise from 0 to the "
          "number of values");
  require((data.weights.empty() || data.weights.size() == rows) &&
              std::ranges::all_of(data.covariates,
                                  [rows](const Covariate& c) { return c.values.size() == rows; }),
          "weights and covariates need one value for each row");
  require(data.calendar.step >= 1 && data.calendar.season_length >= 1,
          "a calendar's step and season length must be at least 1");
  slices_.reserve(n);
  for (std::size_t i = 0; i < n; ++i) {
    slices_.push_back({i, 0, static_cast<std::size_t>(data.offsets[i + 1] - data.offsets[i])});
  }
  data_ = std::make_shared<const PanelData>(std::move(data));
  calendar_ = {data_, &data_->calendar};
}

Panel::Panel(const Panel& whole, std::vector<Slice> slices)
    : data_(whole.data_), calendar_(whole.calendar_), slices_(std::move(slices)) {}

Panel Panel::of(const std::vector<std::vector<double>>& series, int season_length) {
  PanelData data{.calendar = {.season_length = season_length}, .offsets = {0}};
  for (const auto& values : series) {
    data.ids.push_back(concat(data.ids.size()));
    data.starts.push_back(0);
    data.values.insert(data.values.end(), values.begin(), values.end());
    data.offsets.push_back(std::ssize(data.values));
  }
  return Panel(std::move(data));
}

std::size_t Panel::n_rows() const {
  std::size_t rows = 0;
  for (const Slice& slice : slices_) rows += slice.end - slice.begin;
  return rows;
}

std::size_t Panel::n_values() const {
  std::ptrdiff_t count = 0;
  for (std::size_t i = 0; i < n_series(); ++i) {
    count += std::ranges::count_if(values(i), [](double y) { return !std::isnan(y); });
  }
  return static_cast<std::size_t>(count);
}

std::size_t Panel::median_length() const {
  if (n_series() == 0) return 0;
  std::vector<std::size_t> lengths(n_series());
  for (std::size_t i = 0; i < lengths.size(); ++i) lengths[i] = length(i);
  const auto middle = lengths.begin() + std::ssize(lengths) / 2;
  std::ranges::nth_element(lengths, middle);
  return *middle;
}

std::uint64_t Panel::key(std::size_t i) const { return stable_hash(id(i)); }

Time Panel::time(std::size_t i, std::int64_t row) const {
  const Slice& slice = slices_[i];
  return calendar().shift(data_->starts[slice.series],
                          static_cast<std::int64_t>(slice.begin) + row);
}

Time Panel::last_time(std::size_t i) const {
  return time(i, static_cast<std::int64_t>(length(i)) - 1);
}

std::size_t Panel::rows_until(std::size_t i, Time limit) const {
  if (limit >= last_time(i)) return length(i);
  const Time first = time(i, 0);
  return limit < first ? 0 : static_cast<std::size_t>(calendar().floor_steps(first, limit) + 1);
}

std::span<const double> Panel::weights(std::size_t i) const {
  return data_->weights.empty() ? std::span<const double>() : rows_of(data_->weights, i);
}

std::optional<std::size_t> Panel::find_covariate(std::string_view name) const {
  for (std::size_t c = 0; c < n_covariates(); ++c) {
    if (covariate_name(c) == name) return c;
  }
  return std::nullopt;
}

Panel Panel::slice(std::span<const Slice> slices) const {
  std::vector<Slice> inner;
  inner.reserve(slices.size());
  for (const auto& [i, begin, end] : slices) {
    require(i < n_series() && begin <= end && end <= length(i), "a slice lies outside the panel");
    inner.push_back({slices_[i].series, slices_[i].begin + begin, slices_[i].begin + end});
  }
  return {*this, std::move(inner)};
}

Panel Panel::select(std::span<const std::size_t> series) const {
  std::vector<Slice> slices;
  slices.reserve(series.size());
  for (const std::size_t i : series) slices.push_back(slices_.at(i));
  return {*this, std::move(slices)};
}

Panel Panel::drop_last(std::size_t count) const {
  std::vector<Slice> slices = slices_;
  for (Slice& slice : slices) slice.end -= std::min(count, slice.end - slice.begin);
  return {*this, std::move(slices)};
}

Panel Panel::keep_last(std::size_t count) const {
  std::vector<Slice> slices = slices_;
  for (Slice& slice : slices) slice.begin = slice.end - std::min(count, slice.end - slice.begin);
  return {*this, std::move(slices)};
}

Panel Panel::with_season(int season_length) const {
  require(season_length >= 1, "a season length must be at least 1");
  Calendar seasonal = calendar();
  seasonal.season_length = season_length;
  Panel panel = *this;
  panel.calendar_ = std::make_shared<const Calendar>(std::move(seasonal));
  return panel;
}

PanelData Panel::copy_data() const {
  const auto copy = [this](const std::vector<double>& column) {
    std::vector<double> rows;
    if (column.empty()) return rows;
    rows.reserve(n_rows());
    for (std::size_t i = 0; i < n_series(); ++i) {
      const auto series = rows_of(column, i);
      rows.insert(rows.end(), series.begin(), series.end());
    }
    return rows;
  };
  PanelData data{.calendar = calendar(),
                 .offsets = {0},
                 .values = copy(data_->values),
                 .weights = copy(data_->weights)};
  for (std::size_t i = 0; i < n_series(); ++i) {
    data.ids.push_back(id(i));
    data.starts.push_back(time(i, 0));
    data.offsets.push_back(data.offsets.back() + static_cast<std::int64_t>(length(i)));
  }
  for (const auto& [name, role, values] : data_->covariates) {
    data.covariates.push_back({name, role, copy(values)});
  }
  return data;
}

void Panel::reject(ErrorCode code, std::vector<std::size_t> offenders,
                   std::string_view problem) const {
  std::vector<std::string> ids;
  ids.reserve(offenders.size());
  for (const std::size_t i : offenders) ids.push_back(id(i));
  Error error(code, concat("series ", list_items(ids), ": ", problem), std::move(offenders));
  error.ids = std::move(ids);
  error.details = {{"problem", std::string(problem)}};
  throw std::move(error);
}

void Panel::require_length(std::size_t needed, std::string_view model) const {
  std::vector<std::size_t> offenders;
  for (std::size_t i = 0; i < n_series(); ++i) {
    if (length(i) < needed) offenders.push_back(i);
  }
  if (offenders.empty()) return;
  reject(ErrorCode::too_short, std::move(offenders),
         concat(model, " needs at least ", count_of(needed, "value"),
                "; drop the short series or choose a simpler model"));
}

void Panel::require_complete(std::string_view model) const {
  std::vector<std::size_t> offenders;
  for (std::size_t i = 0; i < n_series(); ++i) {
    if (std::ranges::any_of(values(i), [](double y) { return std::isnan(y); }))
      offenders.push_back(i);
  }
  if (offenders.empty()) return;
  reject(ErrorCode::invalid_data, std::move(offenders),
         concat(model, " cannot skip missing values; fill them or choose another model"));
}

}  // namespace forepanel

#include "models/neural/fitted.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "forepanel/core/archive.hpp"
#include "forepanel/core/parallel.hpp"
#include "models/neural/learned_quantiles.hpp"
#include "models/neural/outputs.hpp"

namespace forepanel::neural {
namespace {

constexpr double most_parameters = 5e7;
constexpr double most_batch_cells = 2e8;
constexpr std::size_t rows_per_task = 48;

/// Quantiles are learned from errors on the training rows, which understate those to come. Left
/// so, 80% bands covered 72% to 79% of later rows on every panel that was tried.
constexpr double widening = 1.07;

/// The last values of a lagged regressor in one series.
struct LaggedState {
  std::vector<double> recent;
  double spread = 0;

  void absorb(const LaggedRegressor& regressor, std::span<const double> values) {
    values = last_of(values, regressor.memory);
    recent.insert(recent.end(), values.begin(), values.end());
    recent.erase(recent.begin(), recent.end() - std::ssize(last_of(recent, regressor.memory)));
  }

  static void fields(auto& self, auto&& visit) {
    visit("recent", self.recent);
    visit("spread", self.spread);
  }
};

/// What a forecast needs of one series.
struct SeriesState {
  std::uint64_t key = 0;
  std::uint64_t length = 0;
  double total_change = 0;
  Scaler scaler;
  std::vector<double> recent;  ///< At most `Encoder::memory` values.
  std::vector<double> statics;
  std::vector<LaggedState> lagged;

  /// Moves on over `values`, whose rows before `first` were seen already.
  void absorb(const Encoder& encoder, std::span<const double> values, std::size_t first) {
    double total = total_change;
    for (std::size_t row = first; row < values.size(); ++row) total += encoder.change(values, row);
    total_change = total;
    length += values.size() - first;
    const auto kept = values.last(std::min(values.size(), encoder.memory()));
    recent.assign(kept.begin(), kept.end());
  }

  /// As `Encoder::encode`, for all of the network's inputs.
  double encode(const Learned& learned, std::span<float> inputs, std::span<double> baseline) const {
    const auto past_of = [this](std::size_t k) {
      return std::pair(std::span(lagged[k].recent), lagged[k].spread);
    };
    const std::size_t own = learned.encoder.n_inputs();
    learned.covariates.encode(statics, past_of, inputs.subspan(own));
    return learned.encoder.encode({recent, total_change / static_cast<double>(length), scaler},
                                  inputs.first(own), baseline);
  }

  static void fields(auto& self, auto&& visit) {
    visit("key", self.key);
    visit("length", self.length);
    visit("total_change", self.total_change);
    visit("scaler", self.scaler);
    visit("statics", self.statics);
    visit("lagged", self.lagged);
    visit("recent", self.recent);
  }
};

Notes padding_notes(const Encoder& encoder, const Panel& history) {
  Notes notes;
  for (std::size_t i = 0; i < history.n_series(); ++i) {
    if (history.length(i) >= encoder.lags) continue;
    notes.push_back({history.id(i), "padded",
                     concat(NeuralPanel::name, " reads ", encoder.lags, " lags but the series has ",
                            count_of(history.length(i), "value"), "; the rest were padded")});
  }
  return notes;
}

class Fitted final : public FittedNeuralPanel {
 public:
  Fitted(std::shared_ptr<const Learned> learned, std::vector<SeriesState> series, Notes notes)
      : learned_(std::move(learned)), series_(std::move(series)), notes_(std::move(notes)) {}

  [[nodiscard]] Forecast forecast(std::size_t horizon, const Future& /*future*/) const override {
    const Outputs outputs(learned_->config);
    require(horizon <= outputs.horizon(), NeuralPanel::name, " was fitted to forecast ",
            count_of(outputs.horizon(), "step"), ", not ", horizon,
            "; fit it with `n_forecasts=", horizon, "`");
    const ThreadLimit limit(learned_->config.threads);
    auto quantiles =
        Array<double, 3>::uninitialized({series_.size(), horizon, outputs.levels().size()});
    auto mean = Array<double, 2>::uninitialized({series_.size(), horizon});
    parallel_blocks(series_.size(), rows_per_task, [&](std::size_t begin, std::size_t end) {
      predict(outputs, begin, end - begin, mean, quantiles);
    });
    std::vector<std::uint64_t> keys(series_.size());
    std::ranges::transform(series_, keys.begin(), &SeriesState::key);
    return forecast_from_quantiles(std::move(keys), std::move(mean), outputs.levels(),
                                   std::move(quantiles));
  }

  [[nodiscard]] FittedPtr advance(const Panel& new_rows) const override {
    require(new_rows.n_series() == series_.size(), "the new rows have ", new_rows.n_series(),
            " series, but the model has ", series_.size());
    new_rows.require_complete(NeuralPanel::name);
    const Encoder& encoder = learned_->encoder;
    const ThreadLimit limit(learned_->config.threads);
    const std::vector<LaggedRegressor>& lagged = learned_->covariates.lagged;
    std::vector<std::size_t> columns(lagged.size());
    for (std::size_t k = 0; k < lagged.size(); ++k) columns[k] = lagged[k].column_in(new_rows);
    std::vector<SeriesState> series(series_.size());
    parallel_each(series.size(), grain_for(encoder.memory()), [&](std::size_t i) {
      series[i] = series_[i];
      std::vector<double> joined = series[i].recent;
      joined.insert(joined.end(), new_rows.values(i).begin(), new_rows.values(i).end());
      series[i].absorb(encoder, joined, series[i].recent.size());
      for (std::size_t k = 0; k < lagged.size(); ++k) {
        series[i].lagged[k].absorb(lagged[k], new_rows.covariate(columns[k], i));
      }
    });
    return std::make_shared<Fitted>(learned_, std::move(series), notes_);
  }

  [[nodiscard]] FittedPtr serve(const Panel& history) const override {
    return serve_with(history, {});
  }

  [[nodiscard]] std::shared_ptr<const FittedNeuralPanel> serve_with(
      const Panel& history, const Array<double, 2>& statics) const override {
    history.require_length(1, NeuralPanel::name);
    history.require_complete(NeuralPanel::name);
    const auto all_statics = static_inputs(history, learned_->config.static_covariates, statics);
    return neural::serve(learned_, history, {learned_->covariates, history, all_statics});
  }

  [[nodiscard]] Notes notes() const override { return notes_; }

  void save(Writer& global, Writer& series) const override {
    global.write(learned_->encoder);
    global.write(learned_->network.parameters());
    global.write(learned_->covariates);
    series.write(series_);
    series.write(notes_);
  }

 private:
  /// Fills `mean` (series, step) and `quantiles` (series, step, level) for `count` series from
  /// `first` on.
  void predict(const Outputs& outputs, std::size_t first, std::size_t count, View<double, 2> mean,
               View<double, 3> quantiles) const {
    const std::size_t horizon = quantiles.extent(1);
    Pass pass(learned_->network, count);
    auto baselines = Array<double, 2>::uninitialized({count, horizon});
    std::vector<double> units(count);
    for (std::size_t row = 0; row < count; ++row) {
      units[row] = series_[first + row].encode(*learned_, pass.inputs(row), baselines[row]);
    }
    pass.forward({0, count});
    for (std::size_t row = 0; row < count; ++row) {
      for (std::size_t step = 0; step < horizon; ++step) {
        mean(first + row, step) =
            baselines(row, step) + units[row] * outputs.mean(pass.outputs(row), step);
        const std::span<double> values = quantiles[first + row][step];
        outputs.quantiles(pass.outputs(row), step, values);
        const double median = values[outputs.median()];
        for (double& value : values) {
          value = baselines(row, step) + units[row] * (median + widening * (value - median));
        }
      }
    }
  }

  std::shared_ptr<const Learned> learned_;
  std::vector<SeriesState> series_;
  Notes notes_;
};

}  // namespace

Architecture architecture_of(const NeuralPanel& config, const Encoder& encoder,
                             const CovariateEncoder& covariates) {
  const Outputs outputs(config);
  const std::size_t ar_inputs = encoder.n_inputs() + covariates.statics.size();
  Architecture architecture{{.widths = {ar_inputs}}};
  if (encoder.lags > 0 && !config.ar_layers.empty()) {
    std::ranges::copy(config.ar_layers, std::back_inserter(architecture.front().widths));
    architecture.push_back({.widths = {encoder.n_inputs(), outputs.horizon()}});
  }
  architecture.front().widths.push_back(outputs.size());
  if (!covariates.lagged.empty()) {
    Branch branch{.first_input = ar_inputs, .widths = {covariates.n_lagged_inputs()}};
    std::ranges::copy(config.lagged_reg_layers, std::back_inserter(branch.widths));
    branch.widths.push_back(outputs.size());
    architecture.push_back(std::move(branch));
  }

  require(count_parameters(architecture) <= most_parameters,
          "the network would have more than 50 million weights; lower `n_lags`, `n_forecasts` "
          "or `ar_layers`, or learn fewer `quantiles`");
  double cells = 0;
  for (const Branch& branch : architecture) {
    for (const auto width : branch.widths) cells += static_cast<double>(width) * config.batch_size;
  }
  require(cells <= most_batch_cells,
          "one batch would hold more than 200 million numbers; lower `batch_size`");
  return architecture;
}

std::shared_ptr<const FittedNeuralPanel> serve(std::shared_ptr<const Learned> learned,
                                               const Panel& history,
                                               const PanelCovariates& covariates) {
  const Encoder& encoder = learned->encoder;
  const ThreadLimit limit(learned->config.threads);
  std::vector<SeriesState> series(history.n_series());
  parallel_each(series.size(), grain_for(encoder.memory()), [&](std::size_t i) {
    series[i].key = history.key(i);
    series[i].scaler = encoder.scaler_of(history, i);
    series[i].absorb(encoder, history.values(i), 0);
    series[i].statics.assign(covariates.statics(i).begin(), covariates.statics(i).end());
    for (std::size_t k = 0; k < learned->covariates.lagged.size(); ++k) {
      LaggedState& state = series[i].lagged.emplace_back();
      state.spread = covariates.spread(k, i);
      state.absorb(learned->covariates.lagged[k], covariates.lagged(k, i));
    }
  });
  Notes notes = padding_notes(encoder, history);
  return std::make_shared<Fitted>(std::move(learned), std::move(series), std::move(notes));
}

FittedPtr load(const NeuralPanel& config, Reader& global, Reader& series) {
  const auto encoder = global.read<Encoder>();
  const auto parameters = global.read<std::vector<float>>();
  const auto covariates = global.read<CovariateEncoder>();
  require_intact(encoder.is_valid() && covariates.is_valid() && encoder.lags <= parameters.size());
  const Architecture architecture = architecture_of(config, encoder, covariates);
  require_intact(count_parameters(architecture) == static_cast<double>(parameters.size()));
  auto learned =
      std::make_shared<Learned>(Learned{config, encoder, covariates, Network(architecture)});
  learned->network.set_parameters(parameters);

  auto states = series.read<std::vector<SeriesState>>();
  for (const SeriesState& state : states) {
    require_intact(!state.recent.empty() && state.statics.size() == covariates.statics.size() &&
                   state.lagged.size() == covariates.lagged.size());
    for (const LaggedState& lagged : state.lagged) require_intact(!lagged.recent.empty());
  }
  return std::make_shared<Fitted>(std::move(learned), std::move(states), series.read<Notes>());
}

}  // namespace forepanel::neural

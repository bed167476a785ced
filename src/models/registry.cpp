#include "forepanel/models/registry.hpp"

#include <array>

#include "forepanel/models/boost/lag_boost.hpp"
#include "forepanel/models/lanes/lane_neural_panel.hpp"
#include "forepanel/models/local/arima.hpp"
#include "forepanel/models/local/ets.hpp"
#include "forepanel/models/local/historic_mean.hpp"
#include "forepanel/models/local/intermittent.hpp"
#include "forepanel/models/local/kalman.hpp"
#include "forepanel/models/local/mstl.hpp"
#include "forepanel/models/local/naive.hpp"
#include "forepanel/models/local/piecewise_linear.hpp"
#include "forepanel/models/local/seasonal_ar.hpp"
#include "forepanel/models/local/theta.hpp"
#include "forepanel/models/neural/neural_panel.hpp"
#include "forepanel/models/pooled/pooled_smoothing.hpp"

namespace forepanel {
namespace {

template <class Config>
constexpr ModelEntry entry() {
  return {Config::name, Config::class_name, Config::summary, &describe_options<Config>,
          [](const Value::Map& options) { return make_model(from_options<Config>(options)); }};
}

constexpr std::array entries = {
    entry<Naive>(),                    //
    entry<SeasonalNaive>(),            //
    entry<Naive2>(),                   //
    entry<HistoricMean>(),             //
    entry<Theta>(),                    //
    entry<OptimizedTheta>(),           //
    entry<CrostonSba>(),               //
    entry<Tsb>(),                      //
    entry<Ets>(),                      //
    entry<Arima>(),                    //
    entry<AutoArima>(),                //
    entry<SeasonalAr>(),               //
    entry<Mstl>(),                     //
    entry<Kalman>(),                   //
    entry<LocalLevelKalman>(),         //
    entry<PiecewiseLinearSeasonal>(),  //
    entry<PooledSmoothing>(),          //
    entry<LagBoost>(),                 //
    entry<NeuralPanel>(),              //
    entry<LaneNeuralPanel>(),          //
};

}  // namespace

std::span<const ModelEntry> registered_models() { return entries; }

ModelPtr make_model(std::string_view name, const Value::Map& options) {
  std::vector<std::string> names;
  for (const ModelEntry& model : entries) {
    if (model.name == name) return model.make(options);
    names.emplace_back(model.name);
  }
  fail(ErrorCode::invalid_argument, "there is no model '", name, "'; the models are ",
       list_items(names, names.size()));
}

}  // namespace forepanel

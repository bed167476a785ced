#include <array>

#include "forepanel/conformal/aci.hpp"
#include "forepanel/conformal/method.hpp"
#include "forepanel/conformal/nexcp.hpp"
#include "forepanel/conformal/pid.hpp"
#include "forepanel/conformal/spci.hpp"
#include "forepanel/conformal/split.hpp"
#include "forepanel/conformal/weighted_split.hpp"

namespace forepanel {
namespace {

template <class Config>
constexpr MethodEntry entry() {
  return {Config::traits, describe_options<Config>,
          [](const Value::Map& options) { return make_method(from_options<Config>(options)); }};
}

constexpr std::array methods{
    entry<ConformalizedQuantileRegression>(),
    entry<WeightedSplit>(),
    entry<SplitConformal>(),
    entry<ConformalPID>(),
    entry<AcMCP>(),
    entry<SequentialPredictiveConformalInference>(),
    entry<NonexchangeableConformalPrediction>(),
    entry<AdaptiveConformalInference>(),
    entry<AggregatedAdaptiveConformalInference>(),
    entry<DtACI>(),
};

}  // namespace

const MethodEntry& find_method(std::string_view name) {
  std::vector<std::string> names;
  for (const MethodEntry& method : methods) {
    if (method.traits.name == name) return method;
    names.emplace_back(method.traits.name);
  }
  fail(ErrorCode::invalid_argument, "there is no conformal method named ", name,
       "; the methods are ", list_items(names, names.size()));
}

}  // namespace forepanel

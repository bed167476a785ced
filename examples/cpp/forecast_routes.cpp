// The main job from C++, on examples/routes.csv.

#include <chrono>
#include <fstream>
#include <iostream>
#include <string>
#include <vector>

#include "forepanel/pipeline/run.hpp"

namespace fp = forepanel;

namespace {

/// Microseconds since 1970, from YYYY-MM-DD.
fp::Time parse_date(const std::string& text) {
  const std::chrono::sys_days day =
      std::chrono::year(std::stoi(text)) / std::stoi(text.substr(5)) / std::stoi(text.substr(8));
  return day.time_since_epoch().count() * fp::microseconds_per_day;
}

void forecast_routes(std::istream& csv) {
  std::vector<std::string> ids;
  std::vector<std::int64_t> series;
  std::vector<fp::Time> dates;
  std::vector<double> trips;
  std::string route;
  std::string date;
  std::string count;
  std::getline(csv, route);  // The header.
  while (std::getline(csv, route, ',') && std::getline(csv, date, ',') &&
         std::getline(csv, count)) {
    if (ids.empty() || ids.back() != route) ids.push_back(route);
    series.push_back(std::ssize(ids) - 1);
    dates.push_back(parse_date(date));
    trips.push_back(std::stod(count));
  }

  const fp::Rows rows{
      .ids = ids, .series = series, .is_dated = true, .times = dates, .values = trips};
  const fp::Run run = fp::run_forecast(rows, {.horizon = 14});

  const fp::Table& board = run.leaderboard();
  for (std::size_t row = 0; row < board.n_rows(); ++row) {
    std::cout << board["model"].text(row) << ": MASE " << board["mase"].reals[row] << '\n';
  }
  const fp::Table forecast = run.forecast();
  std::cout << forecast["id"].text(0) << " on "
            << run.history().calendar().format(forecast["time"].integers[0]) << ": "
            << forecast["forecast"].reals[0] << " trips, 80% within "
            << forecast["forecast-lo-80"].reals[0] << " to " << forecast["forecast-hi-80"].reals[0]
            << '\n';
}

}  // namespace

int main(int argc, char** argv) {
  std::ifstream csv(argc > 1 ? argv[1] : "examples/routes.csv");
  try {
    forecast_routes(csv);
  } catch (const fp::Error& error) {
    std::cerr << error.what() << '\n';
    return 2;
  }
}

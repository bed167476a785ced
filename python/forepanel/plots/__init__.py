"""Pictures of panels, coverage and forecasts. Matplotlib is imported on first use."""

from forepanel.plots.coverage import plot_coverage_by_horizon as plot_coverage_by_horizon
from forepanel.plots.coverage import plot_coverage_by_series as plot_coverage_by_series
from forepanel.plots.coverage import plot_rolling_coverage as plot_rolling_coverage
from forepanel.plots.occupancy import plot_occupancy as plot_occupancy
from forepanel.plots.reserves import plot_development as plot_development
from forepanel.plots.reserves import plot_distribution as plot_distribution

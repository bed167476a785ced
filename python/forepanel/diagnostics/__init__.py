"""How well intervals cover."""

from forepanel.diagnostics.coverage import coverage_by_group as coverage_by_group
from forepanel.diagnostics.coverage import coverage_by_horizon as coverage_by_horizon
from forepanel.diagnostics.coverage import coverage_by_magnitude_bin as coverage_by_magnitude_bin
from forepanel.diagnostics.coverage import coverage_by_series as coverage_by_series
from forepanel.diagnostics.coverage import coverage_per_cell as coverage_per_cell
from forepanel.diagnostics.coverage import coverage_width_summary as coverage_width_summary
from forepanel.diagnostics.coverage import marginal_coverage as marginal_coverage
from forepanel.diagnostics.coverage import mean_interval_width as mean_interval_width
from forepanel.diagnostics.coverage import pinball_loss as pinball_loss
from forepanel.diagnostics.coverage import rolling_coverage as rolling_coverage
from forepanel.diagnostics.coverage import winkler_score as winkler_score
from forepanel.diagnostics.reports import Report as Report
from forepanel.diagnostics.reports import evaluate as evaluate
from forepanel.diagnostics.reports import evaluate_calibration as evaluate_calibration
from forepanel.diagnostics.states import aci_state as aci_state
from forepanel.diagnostics.states import agaci_state as agaci_state
from forepanel.diagnostics.states import method_state as method_state
from forepanel.diagnostics.states import nexcp_state as nexcp_state
from forepanel.diagnostics.states import spci_state as spci_state

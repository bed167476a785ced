"""How well intervals cover."""

from forepanel.diagnostics.reports import Report as Report
from forepanel.diagnostics.reports import evaluate as evaluate
from forepanel.diagnostics.reports import evaluate_calibration as evaluate_calibration

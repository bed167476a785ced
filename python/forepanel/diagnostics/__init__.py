"""How well intervals cover."""

from forepanel.diagnostics.reports import Report as Report
from forepanel.diagnostics.reports import evaluate as evaluate
from forepanel.diagnostics.reports import evaluate_calibration as evaluate_calibration
from forepanel.diagnostics.states import aci_state as aci_state
from forepanel.diagnostics.states import agaci_state as agaci_state
from forepanel.diagnostics.states import method_state as method_state
from forepanel.diagnostics.states import nexcp_state as nexcp_state
from forepanel.diagnostics.states import spci_state as spci_state

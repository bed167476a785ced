// The controls, and the request that they describe.

import { guessRoles, readHolidays, readOption, readRows } from "./columns.js";
import { $, html } from "./dom.js";

const ROLES = ["id", "time", "target"];
const PANEL_OPTIONS = ["freq", "gaps", "duplicates"];
// These have controls of their own, or need something that the page lacks.
const NOT_LISTED =
  /^(extra_regressors|future_regressors|events|holidays.*|country_.*|n_forecasts|quantiles|static_covariates|lagged_.*|backend|threads)$/;

function optionField({ name, type, default: preset, choices, help }) {
  const shown =
    typeof preset === "string" ? preset : preset === null ? "default" : JSON.stringify(preset);
  const values = type.startsWith("bool") ? ["true", "false"] : choices;
  const others = values.filter((value) => value !== shown).map((value) => new Option(value));
  const control = values.length
    ? html("select", { name }, new Option(shown, ""), ...others)
    : html("input", { name, placeholder: shown, spellcheck: false });
  control.dataset.isText = type.startsWith("str");
  return html("label", {}, html("code", {}, name), control, html("small", {}, help));
}

/** The options that were filled in. The core has the defaults of the others. */
function optionsIn(selector) {
  const filled = [...$(selector).querySelectorAll("[name]")].filter(({ value }) => value.trim());
  return Object.fromEntries(
    filled.map(({ name, value, dataset }) => [
      name,
      dataset.isText === "true" ? value.trim() : readOption(value),
    ]),
  );
}

const isOffered = (selector) => !$(selector).hidden;
const ticked = (selector) =>
  [...$(selector).querySelectorAll(":checked")].map(({ value }) => value);
const chosenRoles = () =>
  Object.fromEntries(ROLES.map((role) => [role, Number($(`#${role}`).value)]));

function showModel({ summary, options }) {
  const has = (...names) => options.some(({ name }) => names.includes(name));
  const listed = options.filter(({ name }) => !NOT_LISTED.test(name));
  $("#summary").textContent = summary;
  $("#model-options").replaceChildren(...listed.map(optionField));
  $("#all-options").hidden = !listed.length;
  $("#known").hidden = $("#extra_regressors").hidden = !has(
    "extra_regressors",
    "future_regressors",
  );
  $("#events").hidden = !has("events");
  $("#holidays").hidden = !has("holidays");
  $("#breakdowns").hidden = !has("ar_layers");
}

/** Fills the controls from the core's description of itself. */
export function offerModels({ models, panel }) {
  $("#panel-options").append(
    ...panel.filter(({ name }) => PANEL_OPTIONS.includes(name)).map(optionField),
  );
  const select = $("#model");
  select.append(...models.map(({ name }) => new Option(name)));
  select.value = "neural_panel";
  select.onchange = () => showModel(models[select.selectedIndex]);
  select.onchange();
}

function offerCovariates(names) {
  const taken = Object.values(chosenRoles());
  const free = names.filter((name, i) => name && !taken.includes(i));
  const box = (value) =>
    html(
      "label",
      { class: "inline" },
      html("input", { type: "checkbox", value }),
      html("bdi", {}, value),
    );
  for (const list of document.querySelectorAll(".choices")) list.replaceChildren(...free.map(box));
}

/** Offers the columns of `table`; none if it is null. */
export function offerColumns(table) {
  const names = table?.names ?? [];
  const guess = table ? guessRoles(table) : {};
  for (const role of ROLES) {
    const select = $(`#${role}`);
    select.replaceChildren(...names.map((name, i) => new Option(name, i)));
    if (role === "id") select.append(new Option("(one series)", -1));
    select.value = guess[role];
    select.onchange = () => offerCovariates(names);
  }
  offerCovariates(names);
}

/** The `request` for the core, and the `names` of the id, time and target columns. */
export function readForm(table) {
  const roles = chosenRoles();
  const [regressors, events] = ["#extra_regressors", "#events"].map((id) =>
    isOffered(id) ? ticked(id) : [],
  );
  const holidays = isOffered("#holidays") ? readHolidays($("#holidays textarea").value) : [];
  const offsets = $("#offsets").value.split(",").map(readOption);
  const options = optionsIn("#model-options");
  if (regressors.length) options.extra_regressors = regressors;
  if (events.length) options.events = Object.fromEntries(events.map((name) => [name, offsets]));
  if (holidays.length) options.holidays = holidays;
  const wants = (id) => isOffered("#breakdowns") && $(id).checked;
  return {
    names: Object.fromEntries(ROLES.map((role) => [role, table.names[roles[role]]])),
    request: {
      data: readRows(table, roles, [...new Set([...regressors, ...events])]),
      panel: optionsIn("#panel-options"),
      model: $("#model").value,
      options,
      horizon: readOption($("#horizon").value),
      includeComponents: wants("#includeComponents"),
      includeHistoryComponents: wants("#includeHistoryComponents"),
    },
  };
}

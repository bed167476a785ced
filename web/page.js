// Joins the form, the worker and the results.

import { parseCsv, readText } from "./csv.js";
import { $ } from "./dom.js";
import { Engine } from "./engine.js";
import { offerColumns, offerModels, readForm } from "./form.js";
import { showResults } from "./results.js";
import { loadSample } from "./sample.js";

const engine = new Engine();
let table = null;
let latestLoad = 0;

/** `state` is "busy", "done", "stopped" or "failed". */
function setState(state, text) {
  document.body.dataset.state = state;
  const isBusy = state === "busy";
  $("#status").textContent = state === "failed" ? "" : text;
  $("#error p").textContent = state === "failed" ? text : "";
  $("#error").hidden = state !== "failed";
  $("#progress").hidden = $("#stop").disabled = !isBusy;
  $("#run").disabled = isBusy || !table;
  $("#result").classList.toggle("stale", isBusy);
  if (!isBusy) $("#result").hidden = state !== "done";
}

function showProgress(stage, fraction) {
  if ($("#status").textContent !== stage) $("#status").textContent = stage;
  if (fraction === undefined) $("#progress").removeAttribute("value");
  else $("#progress").value = fraction;
}

async function forecast() {
  const start = performance.now();
  try {
    const { request, names } = readForm(table);
    setState("busy", "");
    showProgress("Starting");
    const tables = await engine.forecast(request, showProgress);
    if (!tables) return;
    showResults(tables, names, request.data.isDated);
    const facts = [
      request.model,
      `${tables.forecast[0].labels.length.toLocaleString("en")} series`,
      tables.frequency,
      `horizon ${request.horizon}`,
      `${((performance.now() - start) / 1000).toFixed(2)} s`,
    ];
    setState("done", facts.join(" · "));
  } catch (error) {
    setState("failed", error.message);
  }
}

function stop() {
  latestLoad++;
  engine.stop();
  setState("stopped", "Stopped");
}

/** Replaces the data with what `read` resolves to, and forecasts it. */
async function load(source, read) {
  stop();
  const turn = latestLoad;
  offerColumns((table = null));
  $("#source").textContent = source;
  setState("busy", "Reading");
  try {
    const [loaded] = await Promise.all([read(), ready]);
    if (turn !== latestLoad) return;
    offerColumns((table = loaded));
    await forecast();
  } catch (error) {
    if (turn === latestLoad) setState("failed", error.message);
  }
}

const useSample = () =>
  load("Generated trips on twelve routes, with future rows for two calendar columns.", loadSample);
const ready = engine.description.then(offerModels);
// On a narrow screen the results lie below the form.
const reveal = () => $(".state").scrollIntoView({ behavior: "smooth", block: "nearest" });

$("#sample").onclick = useSample;
$("#stop").onclick = stop;
$("#file").onchange = async ({ target }) => {
  const [file] = target.files;
  if (!file) return;
  target.value = ""; // The same file may be opened again once it is mended.
  await load(file.name, async () => parseCsv(await readText(file)));
  if (!$("#error").hidden) $("#error").scrollIntoView({ behavior: "smooth", block: "nearest" });
};
$("#form").onsubmit = async (event) => {
  event.preventDefault();
  reveal();
  await forecast();
  if (document.body.dataset.state !== "stopped")
    $("#output").scrollIntoView({ behavior: "smooth" });
};
useSample();

// Runs the core away from the page. It says what the core offers, then answers each request.

import createCore from "./core.js";

const PROGRESS_INTERVAL_MS = 50;

let last = { stage: null, at: 0 };

function progress(stage, fraction) {
  const at = performance.now();
  if (stage === last.stage && at - last.at < PROGRESS_INTERVAL_MS) return;
  last = { stage, at };
  postMessage({ stage, fraction });
}

const loading = createCore();
loading.then((core) => postMessage({ description: core.describe() }), reportError);
onmessage = ({ data }) =>
  loading.then((core) => postMessage({ result: core.forecast(data, progress) })).catch(reportError);

// Shows and downloads the core's tables. Each has the columns `id` and `time` first.

import { plot } from "./chart.js";
import { writeCsv } from "./csv.js";
import { $, html } from "./dom.js";

const OTHER_SERIES = 6;
const SHOWN_NOTES = 8;
const SHOWN_ROWS = 500;
const FEWEST_PAST_ROWS = 42;
const DAY = 86_400_000_000n;
const PART = /^(trend|ar_component|additive:.*|multiplicative:.*)$/s;
const FILES = {
  forecast: "forecast",
  components: "components",
  historyComponents: "history_components",
};

/** The columns of one series by name, as plain numbers. Times stay exact to the second. */
function rowsOf(table, series) {
  const [begin, last] = [
    table[0].values.indexOf(BigInt(series)),
    table[0].values.lastIndexOf(BigInt(series)),
  ];
  const entries = table.map(({ name, values }) => [
    name,
    Array.from(values.subarray(begin, last + 1), Number),
  ]);
  return Object.fromEntries(entries.reverse()); // A covariate may be named `time` too.
}

/** How times are written in a table, and how under a chart that covers `span`. */
function clockOf({ history, forecast }, isDated) {
  if (!isDated) return { full: String, short: () => String };
  const hasHours = [history, forecast].some((table) => table[1].values.some((time) => time % DAY));
  const dateOf = (time) => new Date(Math.round(Number(time) / 1000));
  const short = (span) => {
    const days = span / Number(DAY);
    const style =
      hasHours && days < 5
        ? { weekday: "short", hour: "2-digit", minute: "2-digit", hourCycle: "h23" }
        : days < 200
          ? { day: "numeric", month: "short" }
          : { month: "short", year: "numeric" };
    return (time) => dateOf(time).toLocaleString("en-GB", { ...style, timeZone: "UTC" });
  };
  return {
    full: (time) =>
      dateOf(time)
        .toJSON()
        .slice(0, hasHours ? -5 : -14)
        .replace("T", " "),
    short,
  };
}

const figure = (title, chart) =>
  html("figure", {}, html("figcaption", {}, html("b", {}, html("bdi", {}, title))), chart);

class Results {
  /** `names` are those of the visitor's id, time and target columns. */
  constructor(tables, names, isDated) {
    Object.assign(this, {
      tables,
      names,
      clock: clockOf(tables, isDated),
      ids: tables.forecast[0].labels,
    });
  }

  chart(label, shapes, settings = {}) {
    const formatTime = this.clock.short(shapes.at(-1).times.at(-1) - shapes[0].times[0]);
    return plot(shapes, { label, formatTime, ...settings });
  }

  fan(series, ticks) {
    const past = rowsOf(this.tables.history, series);
    const ahead = rowsOf(this.tables.forecast, series);
    const from = -Math.max(FEWEST_PAST_ROWS, 3 * ahead.time.length);
    const origin = past.time.at(-1);
    const times = [origin, ...ahead.time];
    const joined = (name) => [past.target.at(-1), ...ahead[name]];
    const band = (style, level) => ({
      style,
      times,
      values: joined(`forecast-lo-${level}`),
      upper: joined(`forecast-hi-${level}`),
    });
    const shapes = [
      { style: "past", times: past.time.slice(from), values: past.target.slice(from) },
      ...("forecast-lo-80" in ahead ? [band("range1", 95), band("range0", 80)] : []),
      { style: "ahead", times, values: joined("forecast") },
    ];
    return this.chart(`History and forecast of ${this.ids[series]}`, shapes, { origin, ticks });
  }

  parts(table, series) {
    const rows = rowsOf(table, series);
    const line = (style, name) => ({ style, times: rows.time, values: rows[name] });
    const names = table.map(({ name }) => name).filter((name) => PART.test(name));
    const parts = names.map((name) => figure(name, this.chart(name, [line("ahead", name)])));
    if (!rows.actual) return parts;
    const title = "Actual, and fitted in blue";
    return [
      figure(title, this.chart(title, [line("past", "actual"), line("ahead", "fitted")])),
      ...parts,
    ];
  }

  numbers(series) {
    const rows = rowsOf(this.tables.forecast, series);
    const names = this.tables.forecast.slice(3).map(({ name }) => name);
    const format = new Intl.NumberFormat("en", {
      minimumSignificantDigits: 4,
      maximumSignificantDigits: 4,
      maximumFractionDigits: 0,
      roundingPriority: "morePrecision",
    });
    const row = (time, i) =>
      html(
        "tr",
        {},
        html("th", {}, this.clock.full(time)),
        ...names.map((name) => html("td", {}, format.format(rows[name][i]))),
      );
    const head = [this.names.time, ...names.map((name) => name.replace("forecast-", ""))].map(
      (name) => html("th", {}, name),
    );
    return html(
      "table",
      {},
      html("thead", {}, html("tr", {}, ...head)),
      html("tbody", {}, ...rows.time.slice(0, SHOWN_ROWS).map(row)),
    );
  }

  notes() {
    const [ids, , messages] = this.tables.notes.map(({ labels, values }) =>
      Array.from(values, (code) => labels[code]),
    );
    const owners = new Map(messages.map((message) => [message, []]));
    messages.forEach((message, i) => owners.get(message).push(ids[i]));
    const items = [...owners].slice(0, SHOWN_NOTES).map(([message, series]) => {
      const who = series.length > 3 ? `${series.length} series` : series.join(", ");
      return html("li", {}, who && html("b", {}, html("bdi", {}, who), ": "), message);
    });
    const more = owners.size - items.length;
    return more ? [...items, html("li", { class: "more" }, `and ${more} more`)] : items;
  }

  download(key) {
    const [id, time, ...rest] = this.tables[key];
    const rows = Array.from(id.values, (series, i) => [
      id.labels[series],
      this.clock.full(time.values[i]),
      ...rest.map(({ values }) => Number(values[i])),
    ]);
    const header = [this.names.id, this.names.time, ...rest.map(({ name }) => name)];
    const skipped = this.names.id === undefined ? 1 : 0;
    const text = writeCsv([header, ...rows].map((row) => row.slice(skipped)));
    const href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
    html("a", { href, download: `${FILES[key]}.csv` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }

  showSeries(series) {
    $("#fan").replaceChildren(this.fan(series, 6));
    $("#numbers").replaceChildren(this.numbers(series));
    for (const key of ["components", "historyComponents"]) {
      const table = this.tables[key];
      $(`#${key}`).hidden = !table;
      $(`#${key} .charts`).replaceChildren(...(table ? this.parts(table, series) : []));
    }
    const count = Math.min(OTHER_SERIES, this.ids.length - 1);
    const others = Array.from({ length: count }, (_, k) => (series + 1 + k) % this.ids.length);
    $("#others").hidden = !count;
    $("#others .charts").replaceChildren(...others.map((i) => figure(this.ids[i], this.fan(i))));
  }
}

export function showResults(tables, names, isDated) {
  const results = new Results(tables, names, isDated);
  const select = $("#series");
  const earlier = select.value;
  select.replaceChildren(...results.ids.map((id) => new Option(id, id)));
  select.selectedIndex = Math.max(0, results.ids.indexOf(earlier));
  select.hidden = results.ids.length < 2;
  select.onchange = () => results.showSeries(select.selectedIndex);
  select.onchange();

  const notes = results.notes();
  const hasBounds = tables.forecast.some(({ name }) => name === "forecast-lo-80");
  $("#target-name").textContent = names.target;
  $("#notes ul").replaceChildren(...notes);
  $("#notes").hidden = !notes.length;
  for (const key of document.querySelectorAll(".bounds")) key.hidden = !hasBounds;
  for (const key of Object.keys(FILES)) $(`#download-${key}`).onclick = () => results.download(key);
}

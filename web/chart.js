// Line and band charts with the report's markup. They stretch to any width without a redraw.

import { html, svg } from "./dom.js";

const TIME_TICKS = 4;

function extent(lists) {
  const finite = lists.flat().filter(Number.isFinite);
  return [
    finite.reduce((a, b) => Math.min(a, b), Infinity),
    finite.reduce((a, b) => Math.max(a, b), -Infinity),
  ];
}

/** Round ticks that enclose `low` to `high`, with their labels. */
function valueTicks([low, high], count) {
  const size = Math.max(Math.abs(low), Math.abs(high));
  if (high - low <= size * 1e-9) [low, high] = [low - (size || 1) / 10, high + (size || 1) / 10];
  const rough = (high - low) / count;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough * 0.999);
  const first = Math.floor(low / step);
  const notation =
    size >= 1e15 || step < 1e-4 ? "scientific" : size >= 1e4 ? "compact" : "standard";
  const format = new Intl.NumberFormat("en", { notation, maximumSignificantDigits: 12 });
  return Array.from({ length: Math.ceil(high / step) - first + 1 }, (_, k) => {
    const value = (first + k) * step;
    return [value, format.format(value)];
  });
}

/** Evenly spaced rows, clear of the ends, where a label would stick out. */
function timeTicks(times, formatTime) {
  const step = Math.ceil(times.length / TIME_TICKS);
  return times
    .filter((_, i) => i % step === Math.floor(step / 2))
    .map((time) => [time, formatTime(time)]);
}

/**
 * Each shape has a CSS `style`, `times` and `values`; a band has `upper` values too.
 * The times after `origin` are shaded.
 */
export function plot(shapes, { label, formatTime, origin, ticks = 3 }) {
  const times = [...new Set(shapes.flatMap((shape) => shape.times))].sort((a, b) => a - b);
  const levels = valueTicks(
    extent(shapes.flatMap(({ values, upper = [] }) => [values, upper])),
    ticks,
  );
  const scale = (low, high) => (value) =>
    (high !== low ? (100 * (value - low)) / (high - low) : 50).toFixed(2);
  const x = scale(times[0], times.at(-1));
  const y = scale(levels.at(-1)[0], levels[0][0]);
  const points = (at, values) =>
    at.flatMap((time, i) => (Number.isFinite(values[i]) ? `${x(time)} ${y(values[i])}` : []));
  const path = ({ style, times: at, values, upper }) => {
    const line = points(at, values);
    if (upper)
      return svg("path", {
        class: `band ${style}`,
        d: `M${[...line, ...points(at, upper).reverse()].join("L")}Z`,
      });
    return svg("path", {
      class: `line ${style} ${line.length > 1 ? "" : "dot"}`,
      d: `M${line.join("L")}h0`,
    });
  };
  const drawing = svg(
    "svg",
    { viewBox: "0 0 100 100", preserveAspectRatio: "none" },
    origin === undefined
      ? ""
      : svg("path", { class: "shade", d: `M${x(origin)} 0H100V100H${x(origin)}Z` }),
    svg("path", { class: "line grid", d: levels.map(([value]) => `M0 ${y(value)}H100`).join("") }),
    ...shapes.map(path),
  );
  const labels = [
    ...levels.map(([value, text]) =>
      svg("text", { class: "y", x: -6, y: `${y(value)}%`, dy: 4 }, text),
    ),
    ...timeTicks(times, formatTime).map(([time, text]) =>
      svg("text", { x: `${x(time)}%`, y: "100%", dy: 17 }, text),
    ),
  ];
  return html(
    "div",
    { class: "plot" },
    svg("svg", { role: "img", "aria-label": label }, drawing, ...labels),
  );
}

// The bundled routes, with two calendar columns on which to try regressors and events.

import { parseCsv } from "./csv.js";

const DAYS_AHEAD = 90;
const DAY_MS = 86_400_000;

export async function loadSample() {
  const response = await fetch(new URL("routes.csv", import.meta.url));
  const { names, records, delimiter } = parseCsv(await response.text());
  const lastDates = new Map(records.map(({ cells: [route, date] }) => [route, date]));
  for (const [route, last] of lastDates) {
    for (let ahead = 1; ahead <= DAYS_AHEAD; ahead++) {
      const date = new Date(Date.parse(last) + ahead * DAY_MS).toJSON().slice(0, 10);
      records.push({ line: records.length + 2, cells: [route, date, ""] });
    }
  }
  for (const { cells } of records) {
    const date = new Date(cells[1]);
    cells.push(date.getUTCDay() % 6 === 0 ? "1" : "0", date.getUTCDate() === 1 ? "1" : "0");
  }
  return { names: [...names, "weekend", "month_start"], records, delimiter };
}

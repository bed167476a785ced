// Text cells to the core's columns. A spelling that could mean two things is refused.

import { quote, splitRecords } from "./csv.js";

const MISSING = /^(|NA|N\/A|NaN|null)$/i;
const NUMBER = /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i;
const INTEGER = /^-?\d{1,15}$/;
const ISO = /^(\d{4}-\d\d)(?:(-\d\d)(?:[T ](\d\d:\d\d)(?:(:\d\d)(?:\.0+)?)?)?)?$/;
const COMPACT_DATE = /^(19|20)\d\d(0[1-9]|1[0-2])([0-3]\d)?$/;
const DATE_LIKE = /^\d{1,4}[-/.]\d{1,2}[-/.]\d|^\d{4}-\d\d$/;

/** A first choice of the `id`, `time` and `target` columns, by position; -1 is no id. */
export function guessRoles({ names, records }) {
  const cells = records[0].cells.map((cell) => cell.trim());
  const find = (test) => names.findIndex((name, i) => test(name, cells[i], i));
  const firstOf = (...positions) => positions.find((i) => i >= 0) ?? -1;
  const time = firstOf(
    find((name) => name === "ds"),
    find((_, cell) => DATE_LIKE.test(cell)),
    find((name) => /^(date|time|timestamp|t|step|period|day|week|month|year)$/i.test(name)),
    names.length > 2 ? 1 : 0,
  );
  const target = firstOf(
    find((name) => name === "y"),
    find((_, cell, i) => i > time && NUMBER.test(cell)),
    names.findLastIndex((_, i) => i !== time),
  );
  const isFree = (i) => i !== time && i !== target;
  const id = firstOf(
    find((name, _, i) => isFree(i) && /(^|_)id$/i.test(name)),
    find(
      (name, cell, i) =>
        name && isFree(i) && (i < time || !(NUMBER.test(cell) || MISSING.test(cell))),
    ),
  );
  return { id, time, target };
}

/** What `read` makes of each cell of a column. Its errors get the place. */
function readColumn({ names, records }, column, read) {
  return records.map(({ line, cells }) => {
    try {
      return read(cells[column].trim(), cells[column]);
    } catch ({ message }) {
      throw new Error(
        `line ${line}, column ${quote(names[column])}: ${quote(cells[column])} ${message}`,
      );
    }
  });
}

function readNumber(cell) {
  if (MISSING.test(cell)) return NaN;
  if (NUMBER.test(cell)) return Number(cell);
  throw new Error(
    /\d,\d/.test(cell)
      ? "has a comma, which may mark decimals or thousands; write numbers as 1234.5"
      : "is not a number",
  );
}

function readNumbers(table, column) {
  const numbers = readColumn(table, column, readNumber);
  // Where semicolons separate cells, points often group thousands.
  const dotted = readColumn(table, column, (cell) => cell).filter((cell) => cell.includes("."));
  const mayGroup = (cell) => /^[+-]?[1-9]\d{0,2}\.\d{3}$/.test(cell);
  if (table.delimiter === ";" && dotted.length && dotted.every(mayGroup)) {
    throw new Error(
      `column ${quote(table.names[column])}: the point in ${quote(dotted[0])} may mark decimals or ` +
        "thousands; save the file with commas between cells, and without thousands separators",
    );
  }
  return Float64Array.from(numbers);
}

function readStep(cell) {
  if (!INTEGER.test(cell)) throw new Error("is not a whole number, as the first time is");
  return BigInt(cell);
}

/** Wall-clock microseconds since 1970. */
function readDate(cell) {
  const [matched, month, day = "-01", minute = "00:00", second = ":00"] = cell.match(ISO) ?? [];
  if (!matched) {
    if (/^\d{1,2}[-/.]\d{1,2}[-/.]\d/.test(cell)) {
      throw new Error("may have the day or the month first; write dates as YYYY-MM-DD");
    }
    if (/:\d\d.*(Z|[+-]\d\d:?\d\d)$/.test(cell))
      throw new Error("has a time zone; write times without");
    throw new Error("is not a time; write YYYY-MM-DD, YYYY-MM-DD HH:MM:SS or whole numbers");
  }
  const date = new Date(`${month}${day}T${minute}${second}Z`);
  // Date rolls 30 February over into March.
  if (!date.toJSON()?.startsWith(month + day)) throw new Error("is not on the calendar");
  return BigInt(date.getTime()) * 1000n;
}

function readTimes(table, column) {
  const cells = readColumn(table, column, (cell) => cell);
  if (cells.every((cell) => COMPACT_DATE.test(cell))) {
    throw new Error(
      `column ${quote(table.names[column])}: ${quote(cells[0])} may be a date or a count; ` +
        "write dates as YYYY-MM-DD",
    );
  }
  const isDated = !INTEGER.test(cells[0]);
  return {
    isDated,
    times: BigInt64Array.from(readColumn(table, column, isDated ? readDate : readStep)),
  };
}

/** The rows as the core takes them. Ids keep their spelling, so 007 and 7 are two series. */
export function readRows(table, { id, time, target }, covariates) {
  if (new Set([id, time, target]).size < 3)
    throw new Error("series, time and target must be different columns");
  const positions = new Map(id < 0 ? [[table.names[target], 0n]] : []);
  const positionOf = (trimmed, cell) => {
    if (!trimmed) throw new Error("is empty, and each row needs its series");
    if (!positions.has(cell)) positions.set(cell, BigInt(positions.size));
    return positions.get(cell);
  };
  const series = new BigInt64Array(
    id < 0 ? table.records.length : readColumn(table, id, positionOf),
  );
  return {
    ids: [...positions.keys()],
    series,
    ...readTimes(table, time),
    values: readNumbers(table, target),
    covariates: covariates.map((name) => ({
      name,
      values: readNumbers(table, table.names.indexOf(name)),
    })),
  };
}

/** An option as it was typed: JSON, or else plain text. The core checks it. */
export function readOption(text) {
  try {
    return JSON.parse(text);
  } catch {
    return text.trim();
  }
}

/** Lines of `name,date[,first day,last day]`, as the option `holidays`. */
export function readHolidays(text) {
  return splitRecords(text, ",").map(({ line, cells }) => {
    if (cells.length !== 2 && cells.length !== 4) {
      throw new Error(`holidays, line ${line}: write name,date or name,date,first day,last day`);
    }
    const [holiday, ds, first, last] = cells.map((cell) => cell.trim());
    const window = cells.length > 2 && {
      lower_window: readOption(first),
      upper_window: readOption(last),
    };
    return { holiday, ds, ...window };
  });
}

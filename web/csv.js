// Delimited text to cells and back. Every cell stays text here.

const MAX_MEGABYTES = 20;
const DELIMITERS = [",", ";", "\t", "|"];

export async function readText(file) {
  if (file.size > MAX_MEGABYTES * 1e6) {
    throw new Error(`the file is over ${MAX_MEGABYTES} MB; use the forepanel command for it`);
  }
  const bytes = await file.arrayBuffer();
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new Error("the file is not UTF-8 text; save it as CSV UTF-8");
  }
}

/** The records of RFC 4180 text, each with the `line` on which it starts. Blank ones are left out. */
export function splitRecords(text, delimiter) {
  const cell = new RegExp(
    `(?:"([^"]*(?:""[^"]*)*)"|(?! *")([^${delimiter}\\r\\n]*))([${delimiter}]|\\r\\n?|\\n|$)`,
    "y",
  );
  const records = [];
  for (let line = 1; cell.lastIndex < text.length; line++) {
    const record = { line, cells: [] };
    for (let end = delimiter; end === delimiter; ) {
      const match = cell.exec(text);
      if (!match) throw new Error(`line ${line}: quotes must enclose a whole cell, and be closed`);
      record.cells.push(match[1]?.replaceAll('""', '"') ?? match[2]);
      line += match[1]?.match(/\n/g)?.length ?? 0;
      end = match[3];
    }
    if (record.cells.some((content) => content.trim())) records.push(record);
  }
  return records;
}

/** A file with a header: its column `names`, `records` and `delimiter`. */
export function parseCsv(text) {
  const header = text
    .trimStart()
    .replace(/"[^"]*"/g, "")
    .match(/.*/)[0];
  const found = DELIMITERS.filter((mark) => header.includes(mark));
  if (found.length !== 1) {
    throw new Error(
      found.length
        ? `the header mixes the separators ${found.map(quote).join(" and ")}; quote the names`
        : "the first line must name the columns, separated by commas, semicolons or tabs",
    );
  }
  const [delimiter] = found;
  const [first, ...records] = splitRecords(text, delimiter);
  if (!records.length) throw new Error("the file has no rows");
  const names = first.cells.map((name) => name.trim());
  if (new Set(names).size < names.length) throw new Error("two columns have the same name");
  if (names.some((name) => /^\d{4}-\d\d/.test(name))) {
    throw new Error(
      "the first line holds a date; the page needs column names, and a row for each time",
    );
  }
  const odd = records.find(({ cells }) => cells.length !== names.length);
  if (odd) {
    throw new Error(
      `line ${odd.line} has ${odd.cells.length} cells, and the header ${names.length}; ` +
        `look for a ${quote(delimiter)} inside a name or a number`,
    );
  }
  return { names, records, delimiter };
}

/** A cell as a message shows it. */
export const quote = (text) => JSON.stringify(text.length > 40 ? `${text.slice(0, 40)}…` : text);

/** As in the command's files, text that a spreadsheet would run gets an apostrophe before it. */
function writeCell(cell) {
  if (typeof cell === "number") return Number.isNaN(cell) ? "" : cell;
  const isFormula = /^'*(\s*[=+\-@]|[\t\r])/.test(cell) && !/^[+-]\d+(\.\d+)?$/.test(cell);
  const text = isFormula ? `'${cell}` : cell;
  return /[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

export const writeCsv = (rows) => rows.map((row) => `${row.map(writeCell).join(",")}\n`).join("");

// CSV in which text stays text. It matches what coreness.storage.spreadsheet writes.

const FORMULA = /^'*(?!-\d+$)[-=+@\t\r]/;

function csvCell(value) {
  // A spreadsheet would run text that starts like a formula.
  const text = typeof value === "string" && FORMULA.test(value) ? `'${value}` : `${value ?? ""}`;
  return /[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

export function saveCsv(name, header, rows) {
  const lines = [header, ...rows].map((row) => `${row.map(csvCell).join(",")}\n`);
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob(lines, { type: "text/csv" }));
  link.download = name;
  link.click();
}

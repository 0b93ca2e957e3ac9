// The operator-by-dtype matrices.

// By class: what a cell shows in the legend, and what it means.
const cellStates = {
  counted: ["12", "nodes compared"],
  fresh: ["12", "new finding"],
  minor: ["12", "other finding"],
  never: ["0", "never compared"],
  unsupported: ["", "unsupported"],
  excluded: ["–", "not selected"],
  inadmissible: ["", "not admitted"],
};

function cellState(op, dtype, count) {
  const { command, ops, dtypes, support } = report.config;
  if (count > 0) return "counted";
  if (!report.admitted[op].includes(dtype)) return "inadmissible";
  // Only a campaign selects pairs, and records what its targets support.
  if (command === "check") return "never";
  if (!ops.includes(op) || !dtypes.includes(dtype)) return "excluded";
  return support[op]?.includes(dtype) ? "never" : "unsupported";
}

function drawCell(op, dtype, most, blamed) {
  const count = report.coverage.ops[op]?.[dtype] ?? 0;
  const pair = `${op}/${dtype}`;
  const state = blamed.get(pair) ?? cellState(op, dtype, count);
  const meaning = count > 0 ? `${plural(count, "node")} compared` : cellStates[state][1];
  const cell = html(`td.${state}`, { title: `${op} on ${dtype}: ${meaning}` });
  if (blamed.has(pair)) {
    const link = { href: "#findings", "aria-label": pair, click: () => filterBy(pair) };
    return fill(cell, {}, [html("a", link, compact(count))]);
  }
  cell.style.setProperty("--depth", Math.log1p(count) / Math.log1p(most));
  return fill(cell, {}, [count > 0 ? compact(count) : cellStates[state][0]]);
}

function drawMatrix(ops, cellOf) {
  const table = (some) => some.length > 0 && html("table.matrix",
    html("thead", html("tr", html("th"), report.dtypes.map((dtype) => html("th", dtype)))),
    html("tbody", some.map((op) => html("tr", html("th", { scope: "row" }, op),
      report.dtypes.map((dtype) => cellOf(op, dtype))))));
  const half = Math.ceil(ops.length / 2);
  return html("div.halves", table(ops.slice(0, half)), table(ops.slice(half)));
}

function drawUlpCell(op, dtype) {
  const ulps = report.coverage.worst_ulps[op][dtype];
  if (ulps === undefined) return html("td.inadmissible");
  const brief = ulps < 10 ? String(Number(ulps.toFixed(1))) : ulps < 1000 ? ulps.toFixed(0)
    : ulps.toExponential(0).replace("+", "");
  const title = `${op} on ${dtype}: ${ulps.toPrecision(3)} ULP at worst`;
  const cell = html("td.counted", { title }, brief);
  cell.style.setProperty("--depth", Math.min(Math.log1p(ulps) / Math.log1p(100), 1));
  return cell;
}

function drawAccuracy() {
  const ops = Object.keys(report.admitted).filter((op) => op in report.coverage.worst_ulps);
  byId("accuracy").hidden = ops.length === 0;
  byId("accuracy").append(html("div.card.padded", drawMatrix(ops, drawUlpCell)));
}

function drawCoverage() {
  const most = Math.max(1, ...Object.values(report.coverage.ops).flatMap(Object.values));
  const blamed = new Map();
  for (const { cells, decides } of report.findings) {
    for (const pair of cells) {
      if (blamed.get(pair) !== "fresh") blamed.set(pair, decides ? "fresh" : "minor");
    }
  }
  // A check sets out to cover only the operators of its models.
  const ops = Object.keys(report.admitted).filter((op) =>
    report.config.command !== "check" || op in report.coverage.ops ||
    report.dtypes.some((dtype) => blamed.has(`${op}/${dtype}`)));
  byId("coverage").hidden = ops.length === 0;
  const halves = drawMatrix(ops, (op, dtype) => drawCell(op, dtype, most, blamed));
  const legend = Object.entries(cellStates).map(([state, [sample, meaning]]) => {
    const cells = halves.querySelectorAll(`td.${state}`).length;
    return cells > 0 &&
      html("li", html(`i.${state}`, sample), meaning, html("small", plural(cells, "pair")));
  });
  byId("coverage").append(html("div.card.padded", html("ul.legend", legend), halves));
}

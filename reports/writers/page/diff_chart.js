// Each layer's error: what it makes itself, and all that its result has.

// Equal tensors have an SQNR of 400 dB in the data.
const exactDb = 400;
function decibels(db) {
  if (db === null) return "–";
  if (Math.abs(db) === exactDb) return db > 0 ? "exact" : "no match";
  return `${db.toFixed(1)} dB`;
}

function toneOf(index) {
  if (report.layers[index].cause === "fault") return "bad";
  return report.suspects.includes(index) ? "warn" : "expected";
}

const legendItem = (mark, text) =>
  html("li", svg("svg.chart", { viewBox: "0 0 24 12", "aria-hidden": true }, mark), text);

function drawChart() {
  const { layers } = report;
  const plot = { left: 52, right: 1296, top: 14, bottom: 254 };
  const shown = layers.flatMap((layer) => [layer.sqnr_db, layer.local_sqnr_db])
    .filter((db) => Math.abs(db) < exactDb);
  // What is exact, or better than the scale shows, is drawn on a line of its own at the bottom.
  const most = Math.min(160, Math.ceil(Math.max(20, ...shown) / 20) * 20);
  const least = Math.max(-40, Math.min(most - 20, Math.floor(Math.min(...shown) / 20) * 20));
  const floor = plot.bottom - 22;
  const y = (db) => db > most ? plot.bottom
    : plot.top + ((floor - plot.top) * (Math.max(db, least) - least)) / (most - least);
  const width = (plot.right - plot.left) / layers.length;
  const x = (index) => plot.left + width * (index + 0.5);
  const rule = (height, label) => [
    svg("path.grid", { d: `M${plot.left} ${height}H${plot.right}` }),
    svg("text", { x: plot.left - 10, y: height + 4, "text-anchor": "end" }, label),
  ];
  const stride = most - least > 80 ? 20 : 10;
  const ticks = Array.from({ length: (most - least) / stride + 1 }, (_, i) => least + stride * i);
  const reach = Math.min(width * 0.4, 8);

  const marks = layers.map((layer, i) =>
    svg("a", { href: `#layer-${i}`, tabindex: -1 },
      svg("title", `${layer.original}\nits own: ${decibels(layer.local_sqnr_db)}\n` +
        `in all: ${decibels(layer.sqnr_db)}`),
      svg("rect.target", { x: x(i) - width / 2, y: 4, width, height: plot.bottom + 6 }),
      layer.allowed_sqnr_db !== null && layer.allowed_sqnr_db <= most &&
        svg("path.allowed", { d: `M${x(i) - reach} ${y(layer.allowed_sqnr_db)}h${2 * reach}` }),
      svg(`circle.${toneOf(i)}`,
        { cx: x(i), cy: y(layer.local_sqnr_db), r: toneOf(i) === "expected" ? 3 : 6 })));

  byId("errors").append(html("div.card.padded",
    html("ul.legend",
      legendItem(svg("circle.expected", { cx: 12, cy: 6, r: 4 }), "The layer's own error"),
      legendItem(svg("circle.bad", { cx: 12, cy: 6, r: 5 }), "A fault"),
      legendItem(svg("path.allowed", { d: "M4 6h16" }), "The most that roundings explain"),
      legendItem(svg("path.inherited", { d: "M0 6h24" }), "With the inherited error")),
    html("div.scroll", svg("svg.chart",
      { viewBox: "0 0 1310 268", role: "img", "aria-label": "The same figures are listed below" },
      ticks.map((db) => rule(y(db), String(db))),
      rule(plot.bottom, "exact"),
      svg("path.inherited",
        { d: `M${layers.map((layer, i) => `${x(i)} ${y(layer.sqnr_db)}`).join("L")}` }),
      marks))));
}

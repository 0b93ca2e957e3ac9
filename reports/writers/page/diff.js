// Draws diff's page. The address names the selected layer: #layer-12.

const causeNames = {
  rounding: "rounding",
  quantization: "quantisation",
  clipping: "clipping",
  fault: "fault",
};
const listOrder = [...new Set([...report.suspects, ...report.layers.keys()])];
let current;

function headline() {
  const first = report.layers[report.suspects[0]];
  if (!report.failed) return report.passed ? ["good", "The models agree"] : ["warn", "No verdict"];
  if (first?.cause === "fault") return ["bad", "A layer is at fault"];
  return ["bad", report.outputs.every((output) => output.passed)
    ? "A layer clips its values" : "An output is below its budget"];
}

function drawDiffSummary() {
  const side = (model) => `${model.path} on ${model.target}`;
  byId("run").textContent = `${side(report.original)} → ${side(report.converted)}`;
  const [tone, title] = headline();
  const [first] = report.suspects;
  const notice = (kind, label) => (text) =>
    html(`p.notice.${kind}`, html("strong", label), html("span", text));
  byId("summary").append(...present([
    html(`div.verdict.${tone}`, html("h1", title), html("p",
      first !== undefined &&
        ["Look first at ", html("a", { href: `#layer-${first}` }, report.layers[first].original), ". "],
      `${plural(report.layers.length, "layer")} paired, ${plural(report.unpaired.length, "tensor")} not.`)),
    report.no_verdict.map(notice("warn", "No verdict")),
    report.notes.map(notice("known", "Note")),
    html("div.card.scroll", table("table.plain", ["Output", "Converted", "#SQNR", "#Budget", ""],
      report.outputs.map((output) => [
        output.original,
        output.converted ?? "none of its size",
        decibels(output.sqnr_db),
        decibels(output.budget_db),
        output.passed ? html("span.badge.good", "passed") : html("span.badge.bad", "failed"),
      ]))),
  ]));
}

const operators = (names) => clip(names.join(", ") || "no operator", 90);

function drawRow(index) {
  const layer = report.layers[index];
  return html(`a.row.${toneOf(index)}`, { href: `#layer-${index}` },
    html("span.title", layer.original),
    html("span.count", decibels(layer.local_sqnr_db)),
    html("span.meta", toneOf(index) !== "expected" && [html("b", causeNames[layer.cause]), " · "],
      operators(layer.original_operators)));
}

function drawDetail(index) {
  const layer = report.layers[index];
  const part = (title, note, content) =>
    html("section", html("h4", title, html("small", note)), content);
  const graph = (title, side) => part(title, `${layer[side]}: ${layer[`${side}_type`]}`,
    drawGraph(layer[`${side}_boxes`], operators(layer[`${side}_operators`]), "") ??
      html("p.quiet", "Nothing is computed here: an earlier tensor is used as it is."));
  byId("detail").className = toneOf(index);
  byId("detail").replaceChildren(...present([
    html("div.heading",
      html("h3", layer.original,
        layer.converted !== layer.original && html("span.quiet", ` → ${layer.converted}`)),
      html("span.badge", causeNames[layer.cause]),
      html("span.id", `layer ${index}`)),
    layer.observations.length > 0 && html("p.note", layer.observations.join("\n")),
    facts("dl.facts", [
      ["Its own error", decibels(layer.local_sqnr_db)],
      layer.allowed_sqnr_db !== null && ["Roundings explain", `down to ${decibels(layer.allowed_sqnr_db)}`],
      ["With the inherited error", decibels(layer.sqnr_db)],
      layer.local_steps !== null && ["In steps, RMS", layer.local_steps.toPrecision(3)],
      layer.clipped_share !== null && ["Clipped", percent(layer.clipped_share)],
      ["Paired by", layer.paired_by],
    ]),
    graph("Original", "original"),
    graph("Converted", "converted"),
    layer.samples.length > 0 && part("Values", "the first has the largest error of its own",
      html("div.scroll", table("table.samples",
        ["Index", "#Original", "#Original, on the converted operands", "#Converted"], layer.samples))),
    layer.weights.length > 0 && part("Weights", "",
      html("div.scroll", table("table.samples", ["Original", "Converted", "Type", "#SQNR"],
        layer.weights.map((weight) =>
          [weight.original ?? "–", weight.converted ?? "–", weight.type, decibels(weight.sqnr_db)])))),
  ]));
  document.querySelectorAll("#detail .graph").forEach(centreOnGuilty);
}

function select(index) {
  current = index;
  for (const link of document.querySelectorAll("#list a, #errors a")) {
    link.setAttribute("aria-current", link.getAttribute("href") === `#layer-${index}`);
  }
  const row = document.querySelector('#list [aria-current="true"]');
  const list = byId("list");
  list.scrollTop = Math.max(row.offsetTop + row.offsetHeight - list.clientHeight,
    Math.min(list.scrollTop, row.offsetTop));
  drawDetail(index);
}

function followLayerLink() {
  const index = Number(location.hash.match(/^#layer-(\d+)$/)?.[1]);
  if (!report.layers[index]) return;
  select(index);
  if (byId("detail").getBoundingClientRect().top > innerHeight / 2) byId("layers").scrollIntoView();
}

function move(by) {
  const next = listOrder[listOrder.indexOf(current) + by];
  if (next !== undefined) location.replace(`#layer-${next}`);
}

drawDiffSummary();
byId("errors").hidden = byId("layers").hidden = report.layers.length === 0;
if (report.layers.length > 0) {
  drawChart();
  for (const index of listOrder) byId("list").append(drawRow(index));
  select(listOrder[0]);
  followLayerLink();
}
byId("unpaired").append(html("div.card.scroll", report.unpaired.length === 0
  ? html("p.empty", "Every tensor has a counterpart.")
  : table("table.plain", ["Model", "Tensor", "Operator", "Type"],
    report.unpaired.map((tensor) => [tensor.model, tensor.name, tensor.operator, tensor.type]))));

byId("theme").addEventListener("click", switchTheme);
addEventListener("hashchange", followLayerLink);
document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  ({ j: () => move(1), k: () => move(-1), t: switchTheme })[event.key]?.();
});

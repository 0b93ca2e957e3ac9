// One finding in full. Only the selected one is ever in the document.

const shellQuote = (word) =>
  /^[\w+:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;

// Ends in a slash. Empty if the page is served, or its path is not text.
function ownFolder() {
  if (location.protocol !== "file:" || location.host) return "";
  try {
    return decodeURIComponent(location.pathname).replace(/[^/]*$/, "");
  } catch {
    return "";
  }
}

const commandFor = (finding) =>
  `lockstep check ${shellQuote(ownFolder() + finding.directory)} ${finding.target_option}`;

async function copyCommand() {
  const [command, button] = [byId("command"), byId("copy")];
  if (!command) return;
  try {
    await navigator.clipboard.writeText(command.textContent);
    button.textContent = "Copied";
  } catch {
    // Browsers refuse the clipboard to a page served over plain HTTP.
    getSelection().selectAllChildren(command);
    button.textContent = "Press Ctrl+C";
  }
  setTimeout(() => (button.textContent = "Copy"), 1500);
}

const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);
const badge = (name) => html(`span.badge.${name}`, name);
const codeList = (names) => names.map((name, i) => [i > 0 && ", ", html("code", name)]);
const part = (heading, aside, ...content) =>
  html("section", html("h4", heading, aside && html("small", aside)), content);

function drawSamples({ evidence: { samples } }) {
  if (samples.length === 0) return null;
  const rows = samples.map(({ position, allowed, pytorch, actual, wrong }) =>
    [position, allowed, pytorch || "–", wrong ? html("mark", `${actual} ✗`) : actual]);
  return part("Values", "a sample, wrong ones first",
    html("div.scroll", table("table.samples", ["Position", "Allowed", "PyTorch", "Target"], rows)));
}

function drawHeatMap({ evidence, wrong_tensor: tensor, scalars }) {
  const { rows, columns, wrong_share: shares } = evidence.heat_map;
  if (shares.length === 0) return null;
  const step = Math.floor(Math.min(22, 320 / columns, 200 / rows));
  const cells = shares.map((share, i) => svg(share > 0 ? "rect.wrong" : "rect", {
    x: (i % columns) * step,
    y: Math.floor(i / columns) * step,
    width: step - 1,
    height: step - 1,
    "fill-opacity": share > 0 ? 0.3 + 0.7 * share : 1,
  }));
  const caption =
    tensor && `${number(evidence.wrong_scalars)} of ${number(scalars)} wrong in ${tensor}`;
  return part("Where", "last axis across",
    svg("svg.heat", { width: columns * step, height: rows * step, role: "img" },
      svg("title", caption), cells),
    html("p.caption", caption));
}

function drawSources({ sources, inputs }) {
  if (sources.length === 0) return null;
  const listed = sources.filter(([label]) => label !== "constant").length;
  const rows = sources.map(([label, type, elements]) =>
    html("tr", html("th", label), html("td.type", type), html("td", elements)));
  return part("Inputs and constants", listed < inputs && `${listed} of ${plural(inputs, "input")}`,
    html("table.sources", html("tbody", rows)));
}

function drawReproducer(finding) {
  const drawn = finding.boxes.filter((box) => !box.source).length;
  const size = plural(finding.nodes, "node");
  return part("Reproducer", drawn < finding.nodes ? `${drawn} of ${size}, around the fault` : size,
    drawGraph(finding.boxes, "The reproducer's graph; the same is listed as text below"),
    html("details", html("summary", "As text"), html("pre", finding.listing)));
}

function drawFinding(finding) {
  const { id, evidence, passes } = finding;
  const comparison = present([drawSamples(finding), drawHeatMap(finding)]);
  return present([
    html("div.heading", html("h3", capitalised(finding.title)),
      badge(standingOf(finding)), finding.flaky && badge("flaky"),
      html("a.id", { href: `#${id}`, title: "Link to this finding" }, `#${id}`)),
    html("p.message", finding.message),
    finding.note && html("p.note", finding.note),
    facts("dl.facts", [
      ["Seen on", codeList(finding.targets)],
      finding.place_lines.length > 0 &&
        ["Seen in", finding.place_lines.map((line) => html("div", line))],
      ["Cases", `${number(finding.count)}, first at ${number(finding.first_case)}`],
      ["Severity", finding.error > 0 && finding.error < 1
        ? `${finding.severity}, off by ${percent(finding.error)}` : finding.severity],
      finding.change && [`Against ${report.config.against || "the unconverted model"}`, finding.change],
      finding.symptoms.length > 1 &&
        ["Symptoms", finding.symptoms.map(({ title }) => html("div", title))],
      finding.cause && ["Same cause as", html("a", { href: `#${finding.cause}` }, finding.cause)],
      finding.written_as.length > 0 && ["Written as", codeList(finding.written_as)],
      passes.length > 0 && [passes.length > 1 ? "Guilty passes" : "Guilty pass", codeList(passes)],
      finding.avoided_by.length > 0 && ["The model passes without", codeList(finding.avoided_by)],
      finding.flaky && ["Reruns", "passed on some"],
      ["For a bug tracker", html("a", { href: `${finding.directory}/finding.md` }, "finding.md")],
    ]),
    html("div.command", html("code", { id: "command" }, commandFor(finding)),
      html("button", { id: "copy", type: "button", "aria-live": "polite", click: copyCommand },
        "Copy")),
    drawReproducer(finding),
    comparison.length > 0 && html("div.comparison", comparison),
    evidence.output && part("What the target printed", "", html("pre.output", evidence.output)),
    drawSources(finding),
    finding.rule && part("A rule that would allow it", "for the target's contract, if you accept it",
      html("pre", finding.rule)),
  ]);
}

// The list of findings, its filters, and which one is selected.

const urgency = (finding) => standings.indexOf(standingOf(finding));
const mildness = (finding) => ["crash", "gross", "rejected", "slight"].indexOf(finding.severity);
const ranked = [...report.findings].sort((a, b) =>
  urgency(a) - urgency(b) || mildness(a) - mildness(b) || b.error - a.error || b.count - a.count);
const symptomsOf = Map.groupBy(ranked, (finding) => finding.cause);
// Each cause, and its other symptoms beneath it.
const findings =
  (symptomsOf.get("") ?? []).flatMap((cause) => [cause, ...(symptomsOf.get(cause.id) ?? [])]);
const rows = new Map();
let selected = null;

// By the id of the menu that offers them: the values that a finding has.
const facets = {
  status: (finding) => [standingOf(finding)],
  kind: (finding) => [finding.kind],
  target: (finding) => finding.targets,
};

const searchText = (finding) =>
  [
    finding.id, finding.title, finding.kind, finding.message, finding.note, finding.severity,
    finding.symptoms.map(({ id, title }) => `${id} ${title}`),
    finding.flaky ? "flaky" : "", finding.ops, finding.targets, finding.passes,
  ].join(" ").toLowerCase();

// A word such as "conv/f32" names a cell of the coverage matrix.
function matches(finding, words) {
  const text = searchText(finding);
  return words.every((word) => text.includes(word) || finding.cells.includes(word)) &&
    Object.entries(facets).every(([id, valuesOf]) =>
      !byId(id).value || valuesOf(finding).includes(byId(id).value));
}

const visibleFindings = () => findings.filter((finding) => !rows.get(finding).hidden);

function select(finding) {
  if (finding === selected) return;
  // Only the selected row is a tab stop; the arrow keys reach the others.
  if (selected) fill(rows.get(selected), { "aria-current": false, tabindex: -1 }, []);
  selected = finding;
  if (!finding) return byId("detail").replaceChildren(html("p.empty", "No finding matches."));
  const [list, row] = [byId("list"), rows.get(finding)];
  fill(row, { "aria-current": true, tabindex: 0 }, []);
  byId("detail").replaceChildren(...drawFinding(finding));
  centreOnGuilty(byId("detail").querySelector(".graph"));
  // The list's last 64 pixels may lie below the window.
  const lowest = row.offsetTop + row.offsetHeight + 64 - list.clientHeight;
  list.scrollTop = Math.min(row.offsetTop, Math.max(list.scrollTop, lowest));
}

function applyFilters() {
  const words = present(byId("search").value.toLowerCase().split(/\s+/));
  for (const [finding, row] of rows) row.hidden = !matches(finding, words);
  const visible = visibleFindings();
  const total = plural(findings.length, "finding");
  byId("shown").value = visible.length < findings.length ? `${visible.length} of ${total}` : total;
  byId("clear").hidden = words.length === 0 && Object.keys(facets).every((id) => !byId(id).value);
  if (!visible.includes(selected)) select(visible[0]);
}

function filterBy(text) {
  for (const id of Object.keys(facets)) byId(id).value = "";
  byId("search").value = text;
  applyFilters();
}

// Selects it as the reader's own choice: the address follows, and its top is brought into view.
function choose(finding) {
  select(finding);
  history.replaceState(null, "", `#${finding.id}`);
  rows.get(finding).focus({ preventScroll: true });
  const { top } = byId("findings").getBoundingClientRect();
  const rowBelowWindow = rows.get(finding).getBoundingClientRect().bottom > innerHeight;
  if (top < 0 || top > innerHeight / 2 || rowBelowWindow) byId("findings").scrollIntoView();
}

function step(by) {
  const visible = visibleFindings();
  const next = visible[visible.indexOf(selected) + by];
  if (next) choose(next);
}

function followLink() {
  const finding = findings.find(({ id }) => `#${id}` === location.hash.toLowerCase());
  if (!finding) return;
  if (rows.get(finding).hidden) filterBy("");
  choose(finding);
}

function drawRow(finding) {
  return html(
    `a.row.${standingOf(finding)}${finding.cause && ".symptom"}`,
    { href: `#${finding.id}`, tabindex: -1 },
    html("span.title", capitalised(finding.title)),
    html("span.count", { title: plural(finding.count, "case") }, `${compact(finding.count)}×`),
    html("span.meta", html("b", standingOf(finding)), ` · ${finding.severity} · ${finding.family}`,
      finding.flaky && " · flaky"),
  );
}

function drawFindings() {
  byId("findings").hidden = findings.length === 0;
  for (const finding of findings) rows.set(finding, drawRow(finding));
  byId("list").append(...rows.values());
  for (const [id, valuesOf] of Object.entries(facets)) {
    const counts = new Map();
    for (const value of findings.flatMap(valuesOf)) counts.set(value, (counts.get(value) ?? 0) + 1);
    byId(id).append(new Option(`Any ${id}`, ""),
      ...[...counts].map(([value, count]) => new Option(`${value} (${count})`, value)));
  }
  fill(byId("filters"), { input: applyFilters, submit: (event) => event.preventDefault() }, []);
  byId("clear").addEventListener("click", () => filterBy(""));
  applyFilters();
}

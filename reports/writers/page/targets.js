// What ran, under which contracts, and with which settings.

function outcomeBar(outcomes) {
  const parts = Object.entries(outcomes).filter(([, count]) => count > 0);
  return html("div.bar", parts.map(([name, count]) =>
    html(`span.${name}`, { style: `flex: ${count}`, title: `${number(count)} ${name}` })));
}

function drawTargets() {
  const byTarget = new Map(Object.entries(report.summary.targets));
  const lines = report.config.targets.map(({ name, version, named, notes }) => {
    const outcomes = byTarget.get(name) ?? { compared: 0, unsupported: 0, inconclusive: 0 };
    return [
      [html("code", name), " ", !named && badge("witness"), notes.map((note) =>
        html("p.caption", note))],
      version,
      outcomeBar(outcomes),
      ...[outcomes.compared, outcomes.unsupported, outcomes.inconclusive].map(number),
      number(report.findings.filter((finding) => finding.targets.includes(name)).length),
    ];
  });
  const headings =
    ["Target", "Version", "", "#Compared", "#Unsupported", "#Inconclusive", "#Findings"];
  byId("targets").append(html("div.card.scroll", table("table.plain", headings, lines)));
  drawPasses();
}

// A pass that changed no case is untested, so those come first.
function drawPasses() {
  const lines = Object.entries(report.coverage.passes).map(([target, counts]) => {
    const passes = Object.entries(counts).sort(([, a], [, b]) => b - a);
    const idle = passes.filter(([, cases]) => cases === 0).map(([name]) => name);
    const fired = passes.filter(([, cases]) => cases > 0);
    return [
      html("code", target),
      idle.length > 0 ? codeList(idle) : "none",
      fired.map(([name, cases]) => `${name} ${number(cases)}`).join(", ") || "none",
    ];
  });
  if (lines.length === 0) return;
  const headings = ["Target", "Passes that never fired", "Cases that each other pass changed"];
  byId("targets").append(html("div.card.scroll.passes", table("table.plain", headings, lines)));
}

// Names a set by whichever is shorter: its members, or those that it lacks.
function setText(members, all) {
  const absent = all.filter((name) => !members.includes(name));
  if (absent.length === 0) return "all";
  return absent.length < members.length / 2 ? `all but ${absent.join(", ")}` : members.join(", ");
}
const opsText = (ops) => setText(ops, Object.keys(report.admitted));
const dtypesText = (dtypes) => setText(dtypes, report.dtypes);

function relaxationText({ kind, amount }) {
  if (kind === "ulps") return `${amount} ULP`;
  return kind === "absolute" ? `absolute error ${amount}` : kind.replaceAll("_", " ");
}

function drawContracts() {
  // Targets of one family often share a contract, which is then listed once.
  const targetsByRow = new Map();
  for (const { name, contract } of report.config.targets) {
    for (const relaxation of contract.relaxations) {
      const { ops, dtypes, reason } = relaxation;
      const row =
        JSON.stringify([relaxationText(relaxation), opsText(ops), dtypesText(dtypes), reason]);
      targetsByRow.set(row, [...(targetsByRow.get(row) ?? []), name]);
    }
  }
  const lines = [...targetsByRow].map(([row, names]) => [codeList(names), ...JSON.parse(row)]);
  byId("contracts").append(html("div.card.scroll", lines.length > 0
    ? table("table.plain", ["Target", "Allows", "Operators", "Dtypes", "Reason"], lines)
    : html("p.empty", "None: every target is held to the operator table.")));
}

function drawSetup() {
  const { config, environment } = report;
  const campaign = [
    config.command === "fuzz" && ["Seed", config.seed],
    config.command === "fuzz" && ["Nodes per case", number(config.nodes)],
    config.paths.length > 0 && ["Pieces of", codeList(config.paths)],
    ["Operators", opsText(config.ops)],
    ["Dtypes", dtypesText(config.dtypes)],
    ["Limits", present([
      config.cases !== null && plural(config.cases, "case"),
      config.seconds !== null && duration(config.seconds),
    ]).join(", ") || "none"],
  ];
  const paths = [["Paths", html("div.paths", config.paths.map((path) =>
    html("p", html("code", path))))]];
  byId("setup").append(html("div.card.padded.halves",
    facts("dl.settings", [
      ...(config.command === "check" ? paths : campaign),
      ["Each run", `${duration(config.timeout_seconds)}, ${number(config.memory_mib)} MiB`],
    ]),
    facts("dl.settings", [
      ["Lockstep", environment.lockstep_version],
      config.command !== "check" && ["Generator", `version ${config.generator_version}`],
      ["Compiler", environment.compiler],
      ["System", environment.system],
      ["CPU", environment.cpu],
    ])));
}

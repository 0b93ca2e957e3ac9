// The top of the page: what is new, and how far the run can be trusted.

function headline() {
  const fresh = countStanding("new");
  const unmet = report.unmet_outputs.length;
  const failures = present([
    fresh > 0 && plural(fresh, "new finding"),
    unmet > 0 && `${plural(unmet, "stored output")} not met`,
  ]);
  if (failures.length > 0) return ["bad", failures.join(", ")];
  const accepted = countStanding("accepted");
  if (report.exit_status === 0 && accepted > 0) {
    return ["warn", `${plural(accepted, "finding")} added to the baseline`];
  }
  if (report.exit_status === 0) return ["good", "Nothing new"];
  if (!report.complete) return ["warn", "Unfinished, so no verdict"];
  return ["warn", report.summary.compared === 0 ? "Nothing was compared" : "No verdict"];
}

function subline(fixed) {
  const blamed = report.findings.filter((finding) => finding.decides);
  const families = [...new Set(blamed.map((finding) => finding.family))];
  const [witness, known] = [countStanding("witness"), countStanding("known")];
  const gone = fixed.length + countStanding("fixed");
  return present([
    families.length > 0 && `against ${families.join(", ")}`,
    witness > 0 && `${number(witness)} against the witness only`,
    known > 0 && `${number(known)} known`,
    gone > 0 && `${number(gone)} fixed`,
    report.exit_status === 0 && `in ${plural(report.summary.compared, "compared case")}`,
  ]).join(" · ");
}

function notice(tone, label, ...items) {
  const [first, rest] = [items.slice(0, 5), items.slice(5)];
  const lines = (list) => list.map((item) => html("p", item));
  return html(`div.notice.${tone}`, html("strong", label), html("div", lines(first),
    rest.length > 0 && html("details",
      html("summary", `${number(rest.length)} more`), lines(rest))));
}

function notices(fixed) {
  const { config, no_verdict: reasons, unmet_outputs: unmet } = report;
  const off = report.replays.filter((replay) => replay.changed || replay.near_miss_failed);
  const resumable = !report.complete && config.command !== "check";
  const whyAbsent = config.targets
    .filter(({ name, version }) => name === "pytorch" && !version).flatMap(({ notes }) => notes);
  return [
    reasons.length > 0 && notice("warn", "Not judged", ...reasons.map((reason) => `${reason}.`),
      ...(resumable ? ["Run it again with --resume to go on."] : [])),
    unmet.length > 0 && notice("bad", "Not met", ...unmet.map(({ path, target, message }) =>
      [html("code", path), " on ", html("code", target), `: ${message}`])),
    whyAbsent.length > 0 && notice("known", "No witness", ...whyAbsent),
    report.model_lines.length > 0 && notice("known", "Judged", ...report.model_lines),
    off.length > 0 && notice("warn", "Entries that no longer hold", ...off.map((replay) =>
      [html("code", replay.id), ` ${replay.title}: `, replay.changed
        ? "its reproducer now gives other outputs" : "a similar case that passed now fails"])),
    fixed.length > 0 && notice("good", "Fixed", ...fixed.map(({ id, title, target, note }) =>
      [html("code", id), ` ${title}, on `,
        html("code", target), note && html("span.quiet", ` · ${note}`)])),
  ];
}

function figures() {
  const { summary, coverage } = report;
  const outcome = (count) =>
    [number(count), summary.cases > 0 && count > 0 && html("small", percent(count / summary.cases))];
  const isSampled = report.config.command === "fuzz";
  const witness = summary.targets.pytorch;
  return facts("dl.figures.card", [
    ["Cases", number(summary.cases)],
    ["Compared", outcome(summary.compared)],
    ["Unsupported", outcome(summary.unsupported)],
    ["Inconclusive", outcome(summary.inconclusive)],
    isSampled && ["Judged per node", outcome(summary.cases_judged_per_node)],
    isSampled && witness && ["Checked by PyTorch", outcome(witness.compared)],
    summary.quantized_cases > 0 && ["Quantised", outcome(summary.quantized_cases)],
    summary.cases_at_several_sizes > 0 && ["At several sizes", outcome(summary.cases_at_several_sizes)],
    summary.cases_with_control_flow_or_state > 0 &&
      ["With control flow or state", outcome(summary.cases_with_control_flow_or_state)],
    coverage.vacuous_floats.count > 0 && ["Vacuous floats", percent(summary.vacuous_share)],
    coverage.vacuous_quantized.count > 0 &&
      ["Vacuous quantised", percent(summary.vacuous_quantized_share)],
    summary.lost_connections > 0 && ["Lost connections", number(summary.lost_connections)],
    ["Median tensor", [number(summary.median_elements), html("small", "elements")]],
    ["CPU time", duration(summary.cpu_seconds)],
    ["Wall time", duration(summary.wall_seconds)],
  ]);
}

function drawSummary() {
  const { command, seed, shard, paths, targets } = report.config;
  const [tone, text] = headline();
  const fixed = report.replays.filter((replay) => replay.fixed);
  document.title = `${text} · Lockstep`;
  byId("run").textContent = present([
    command,
    command === "fuzz" ? `seed ${seed}` : paths.length > 0 && plural(paths.length, "path"),
    shard.count > 1 && `shard ${shard.index}/${shard.count}`,
    targets.filter((target) => target.named).map((target) => target.name).join(", "),
  ]).join(" · ");
  fill(byId("summary"), {}, [
    html("div.verdict", html(`h1.${tone}`, text), html("p", subline(fixed))),
    notices(fixed),
    figures(),
  ]);
}

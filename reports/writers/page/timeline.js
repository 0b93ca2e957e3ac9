// Distinct findings against the case index. A flat end suggests that the run was long enough.

// Round numbers from 0 to at most `limit`.
function ticksUpTo(limit, most) {
  const power = 10 ** Math.max(0, Math.floor(Math.log10(limit / most)));
  const stride = power * [1, 2, 5, 10].find((factor) => factor * power * most >= limit);
  return Array.from({ length: Math.floor(limit / stride) + 1 }, (_, i) => i * stride);
}

function drawTimeline() {
  const inOrder = report.findings;
  byId("timeline").hidden = inOrder.length === 0 || report.summary.cases < 2;
  if (byId("timeline").hidden) return;
  const plot = { left: 44, right: 1280, top: 12, bottom: 164 };
  const cases =
    Math.max(report.summary.cases * report.config.shard.count, inOrder.at(-1).first_case + 1);
  const x = (index) => plot.left + ((plot.right - plot.left) * index) / cases;
  const y = (count) => plot.bottom - ((plot.bottom - plot.top) * count) / inOrder.length;

  const steps = inOrder.map((finding, i) => `H${x(finding.first_case)}V${y(i + 1)}`).join("");
  const curve = `M${x(0)} ${y(0)}${steps}H${plot.right}`;
  // In a crowd, only the new ones are marked.
  const crowded = inOrder.length > 60;
  const dots = inOrder.map((finding, i) => (finding.decides || !crowded) &&
    svg("a", { href: `#${finding.id}`, tabindex: -1 },
      svg(`circle.${standingOf(finding)}`,
        { cx: x(finding.first_case), cy: y(i + 1), r: crowded ? 3.5 : 5 },
        svg("title", `Case ${number(finding.first_case)}: ${finding.title}`))));
  const last = `The last of ${plural(inOrder.length, "finding")} first showed at case ` +
    `${number(inOrder.at(-1).first_case)} of ${number(cases)}.`;

  byId("timeline").append(html("div.card.padded",
    html("div.scroll", svg("svg.chart",
      { viewBox: "0 0 1310 188", role: "img", "aria-label": last },
      ticksUpTo(inOrder.length, 5).map((count) => [
        svg("path.grid", { d: `M${plot.left} ${y(count)}H${plot.right}` }),
        svg("text", { x: plot.left - 10, y: y(count) + 4, "text-anchor": "end" }, number(count)),
      ]),
      ticksUpTo(cases, 10).map((index) =>
        svg("text", { x: x(index), y: plot.bottom + 20, "text-anchor": "middle" }, number(index))),
      svg("path.area", { d: `${curve}V${plot.bottom}z` }),
      svg("path.curve", { d: curve }),
      dots)),
    html("p.caption", last)));
}

// Draws part of a graph. Its text is monospaced, so widths follow from lengths.

const characterWidth = 7.25;
const lineHeight = 17;
const boxPadding = 10;
const longestLine = 30;
const margin = 24;

function clip(text, length = longestLine) {
  const characters = [...text];
  return characters.length > length ? `${characters.slice(0, length - 1).join("")}…` : text;
}

// The lines under the label: the results, then the attributes wrapped onto at most two.
function bodyLines(box) {
  const lines = [];
  for (const attribute of present(box.attributes.split(/ (?=\w+=)/))) {
    const fits = lines.length > 0 && lines.at(-1).length + attribute.length < longestLine;
    lines.push(fits || lines.length === 2 ? `${lines.pop()} ${attribute}` : attribute);
  }
  return [box.results, ...lines].map((line) => clip(line));
}

const shortName = (box) => clip(box.name, longestLine - box.label.length - 1);

function boxSize(box) {
  const lines = [`${box.label} ${shortName(box)}`, ...bodyLines(box)];
  const length = Math.max(12, ...lines.map((line) => line.length));
  return {
    width: Math.ceil(length * characterWidth) + 2 * boxPadding,
    height: lines.length * lineHeight + boxPadding + 2,
  };
}

function drawBox({ box, x, y, width, height }, mark) {
  const line = (i, ...content) =>
    svg("text", { x: boxPadding, y: (i + 1) * lineHeight + 2 }, content);
  const stub = (from) => svg("path.stub", { d: `M${from} ${height - 8}h18` });
  const tag = present([box.guilty && mark, box.output && "output"]).join(" · ");
  return svg(
    `g.box.${box.source ? "source" : ""}.${box.guilty ? "guilty" : ""}`,
    { transform: `translate(${x} ${Math.round(y - height / 2)})` },
    svg("title", present([box.label, box.name, box.results, box.attributes]).join("\n")),
    svg("rect", { width, height, rx: 6 }),
    line(0, svg("tspan.label", box.label), " ", svg("tspan.name", shortName(box))),
    bodyLines(box).map((text, i) => line(i + 1, text)),
    tag && svg("text.tag", { x: width - 2, y: -4 }, tag),
    box.more_operands && stub(-18),
    box.more_users && stub(width),
  );
}

function drawLink({ from, to, port }) {
  const [x0, x1, y1] = [from.x + from.width, to.x, to.y + port];
  const middle = (x0 + x1) / 2;
  const curve = `M${x0} ${from.y}C${middle} ${from.y} ${middle} ${y1} ${x1 - 6} ${y1}`;
  if (!to.box) return svg("path.edge", { d: `${curve}H${x1 + to.width}` });
  return [svg("path.edge", { d: curve }), svg("path.arrow", { d: `M${x1} ${y1}l-7 -3.5v7z` })];
}

// `mark` is written on the guilty boxes.
function drawGraph(boxes, label, mark = "at fault") {
  if (boxes.length === 0) return null;
  const { slots, links, ...inner } = layOut(boxes, boxSize);
  const [width, height] = [inner.width + 2 * margin, Math.ceil(inner.height) + 2 * margin];
  const drawing = svg(
    "svg",
    {
      viewBox: `${-margin} ${-margin} ${width} ${height}`,
      // It may shrink a little to fit, and scrolls beyond that.
      style: `max-width: ${width}px; min-width: ${Math.round(width * 0.82)}px`,
      role: "img",
      "aria-label": label,
    },
    links.map(drawLink),
    slots.filter((slot) => slot.box).map((slot) => drawBox(slot, mark)),
  );
  return html("div.graph", drawing);
}

// A large drawing scrolls, and should open on the fault.
function centreOnGuilty(frame) {
  const box = frame?.querySelector(".guilty")?.getBoundingClientRect();
  if (!box) return;
  const view = frame.getBoundingClientRect();
  frame.scrollBy(
    (box.left + box.right - view.left - view.right) / 2,
    (box.top + box.bottom - view.top - view.bottom) / 2,
  );
}

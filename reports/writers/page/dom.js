// The scripts are joined into one module. Text reaches the page only as text nodes and attribute
// values, never as markup.

const byId = (id) => document.getElementById(id);
const report = JSON.parse(byId("data").textContent);

// Nested lists are flattened and absent children skipped, so that `condition && child` works.
const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else element.setAttribute(name, value);
  }
  element.append(...present(children));
  return element;
}

// `selector` is a tag with classes, such as "td.number".
function build(create, selector, rest) {
  const [tag, ...classes] = selector.split(".");
  const element = create(tag);
  element.classList.add(...classes.filter(Boolean));
  return fill(element, rest[0]?.constructor === Object ? rest.shift() : {}, rest);
}

const html = (selector, ...rest) => build((tag) => document.createElement(tag), selector, rest);
const svg = (selector, ...rest) =>
  build((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag), selector, rest);

// A heading that starts with "#" marks a column of numbers.
function table(selector, headings, rows) {
  const cell = (tag, content, column) =>
    html(headings[column].startsWith("#") ? `${tag}.number` : tag, content);
  return html(
    selector,
    html("thead", html("tr", headings.map((text, i) => cell("th", text.replace("#", ""), i)))),
    html("tbody", rows.map((row) => html("tr", row.map((content, i) => cell("td", content, i))))),
  );
}

const facts = (selector, pairs) =>
  html(selector, pairs.filter(Boolean).map(([term, value]) =>
    html("div", html("dt", term), html("dd", value))));

const number = new Intl.NumberFormat("en").format;
const compact = new Intl.NumberFormat("en", { notation: "compact" }).format;
const plural = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

// Never rounds to "none" or to "all".
function percent(share) {
  if (share > 0 && share < 0.001) return "<0.1%";
  if (share > 0.999 && share < 1) return ">99.9%";
  return `${Number((share * 100).toFixed(1))}%`;
}

function duration(seconds) {
  if (seconds < 59.95) return `${Number(seconds.toFixed(1))} s`;
  const minutes = Math.round(seconds / 60);
  if (minutes >= 60) return `${number(Math.floor(minutes / 60))} h ${minutes % 60} min`;
  const whole = Math.round(seconds);
  return `${Math.floor(whole / 60)} min ${whole % 60} s`;
}

function switchTheme() {
  const { dataset } = document.documentElement;
  const dark = dataset.theme
    ? dataset.theme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = dark ? "light" : "dark";
}

// From most to least urgent. "accepted" was new until this run updated the baseline. "witness" is
// new, but only PyTorch showed it, and was not named. "fixed" is only in the target of --against.
const standings = ["new", "accepted", "witness", "fixed", "known"];
function standingOf(finding) {
  if (finding.change === "fixed") return "fixed";
  if (finding.accepted) return "accepted";
  if (finding.status === "known") return "known";
  return finding.decides ? "new" : "witness";
}
const countStanding = (standing) =>
  report.findings.filter((finding) => standingOf(finding) === standing && !finding.cause).length;

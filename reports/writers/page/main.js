// Draws the page and binds the keys.

const pageKeys = {
  j: () => step(1),
  k: () => step(-1),
  c: copyCommand,
  t: switchTheme,
  "/": () => byId("search").focus(),
  Escape: () => filterBy(""),
};
const listKeys = { ...pageKeys, ArrowDown: pageKeys.j, ArrowUp: pageKeys.k };
const searchKeys = {
  Enter: () => selected && choose(selected),
  ArrowDown: () => selected && choose(selected),
  Escape: () => {
    filterBy("");
    byId("search").blur();
  },
};

function keysFor(element) {
  if (findings.length === 0) return { t: switchTheme };
  if (element.matches("select")) return {};
  if (element.matches("input")) return searchKeys;
  return element.closest("#list") ? listKeys : pageKeys;
}

function onKey(event) {
  const action = keysFor(event.target)[event.key];
  if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
}

// A link to the finding that is already in the address changes nothing that would be announced.
function onClick(event) {
  if (event.target.closest("a")?.getAttribute("href") === location.hash) followLink();
}

drawSummary();
drawFindings();
drawCoverage();
drawAccuracy();
drawTimeline();
drawTargets();
drawContracts();
drawSetup();
for (const link of document.querySelectorAll("header a")) {
  link.hidden = document.querySelector(link.hash).hidden;
}
followLink();

byId("theme").addEventListener("click", switchTheme);
document.addEventListener("keydown", onKey);
document.addEventListener("click", onClick);
addEventListener("hashchange", followLink);

// The header, the controls and the keys.

const search = byId("search");
let isFolded = true;
let zoomed = root;

function drawHeader() {
  const { usage, verdict } = trace;
  const judged = button("verdict", verdict ? badge(verdict.outcome) : badge("cancelled", "no verdict"), () => {
    select(root);
    openDetail();
  });
  byId("title").append(el("h1", "", trace.workflow), el("span", "run", trace.run_id), badge(trace.status), judged);
  const idle = trace.ended_at - trace.started_at - trace.seconds;
  byId("totals").append(...factList([
    ["Running", duration(trace.seconds)], ["Waiting", idle >= 0.5 && duration(idle)],
    ["Spans", count(nodes.length - 1)], ["Tokens", usage.requests && count(tokensOf(usage))],
    ["Cost", usage.requests && dollars(usage.cost)],
  ]));
  byId("problem").append(problems.length ? `${plural(problems.length, "problem")} ↓` : "No problems");
  byId("problem").disabled = !problems.length;
  document.body.classList.toggle("unbilled", !usage.requests);
}

function selectNext(among, backwards) {
  const next = backwards
    ? (among.findLast((node) => node.index < selected.index) ?? among.at(-1))
    : (among.find((node) => node.index > selected.index) ?? among[0]);
  select(next, true);
}

function tellFound() {
  const place = [...matches].indexOf(selected) + 1;
  byId("found").textContent = !query ? "" : place ? `${count(place)} of ${count(matches.size)}` : "No match";
}

function runSearch() {
  if (query === search.value.trim()) return false;
  query = search.value.trim();
  const found = query ? matching(query) : [];
  matches = new Set(found);
  reveal(found);
  select(found[0] ?? selected, true);
  tellFound();
  return true;
}

function nextMatch(backwards) {
  selectNext([...matches], backwards);
  tellFound();
}

function setFolded(wanted) {
  isFolded = wanted;
  axis = makeAxis(zoomed.span, isFolded);
  byId("fold").hidden = !axis.hasWaits;
  byId("fold").textContent = isFolded ? "Unfold waits" : "Fold waits";
  drawAxis();
  redraw();
}

function zoomTo(node) {
  zoomed = node;
  setFolded(isFolded);
  drawZoomButton();
}

function drawZoomButton() {
  byId("zoom").textContent = zoomed === root ? "Zoom in" : "Zoom out";
  byId("zoom").disabled = zoomed === root && selected === root;
}

function toggleAll() {
  const isAnyOpen = root.children.some((node) => node.open && node.children.length);
  for (const node of nodes) node.open = node === root || !isAnyOpen;
  byId("collapse").textContent = isAnyOpen ? "Expand all" : "Collapse all";
  listRows();
  let shown = selected;
  while (shown.row < 0) shown = shown.parent;
  select(shown, true);
}

const moveBy = (steps) => select(rows[Math.max(0, Math.min(rows.length - 1, selected.row + steps))]);
const pageRows = () => Math.floor(tree.clientHeight / ROW) - 1;
const isBranch = () => selected.children.length > 0;

const TREE_KEYS = {
  ArrowDown: () => moveBy(1),
  ArrowUp: () => moveBy(-1),
  PageDown: () => moveBy(pageRows()),
  PageUp: () => moveBy(-pageRows()),
  Home: () => select(rows[0]),
  End: () => select(rows.at(-1)),
  ArrowRight: () => (selected.open ? select(selected.children[0]) : isBranch() && setOpen(selected, true)),
  ArrowLeft: () => (isBranch() && selected.open ? setOpen(selected, false) : select(selected.parent)),
  " ": () => isBranch() && setOpen(selected, !selected.open),
  Enter: () => {
    openDetail();
    byId("detail").focus();
  },
};
const SEARCH_KEYS = {
  Enter: (event) => runSearch() || nextMatch(event.shiftKey),
  ArrowDown: () => tree.focus(),
  Escape: () => {
    search.value = "";
    runSearch();
    tree.focus();
  },
};
const PAGE_KEYS = {
  "/": () => {
    closeDetail();
    search.focus();
    search.select();
  },
  n: () => nextMatch(false),
  N: () => nextMatch(true),
  e: () => selectNext(problems, false),
  E: () => selectNext(problems, true),
  w: () => setFolded(!isFolded),
  z: () => zoomTo(zoomed === selected ? root : selected),
  c: toggleAll,
  Escape: closeDetail,
};

document.onkeydown = (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const { key, target } = event;
  const isInTree = target === tree || target === document.body;
  const action = target === search ? SEARCH_KEYS[key] : (isInTree && TREE_KEYS[key]) || PAGE_KEYS[key];
  if (!action) return;
  event.preventDefault();
  action(event);
};

let typing;
search.oninput = () => {
  clearTimeout(typing);
  typing = setTimeout(runSearch, 120);
};
tree.onscroll = drawRows;
byId("problem").onclick = (event) => selectNext(problems, event.shiftKey);
byId("fold").onclick = () => setFolded(!isFolded);
byId("axis").onclick = (event) => event.target.matches(".wait") && setFolded(false);
byId("zoom").onclick = () => zoomTo(zoomed === root ? selected : root);
byId("collapse").onclick = toggleAll;
byId("theme").onclick = () => {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = isDark ? "light" : "dark";
};

drawHeader();
listRows();
setFolded(true);
select(root);
new ResizeObserver(() => {
  // The heading is outside the scrolling part, and must leave the same room for its scroll bar.
  byId("heading").style.marginRight = `${tree.offsetWidth - tree.clientWidth}px`;
  drawAxis();
  drawRows();
}).observe(tree);
// In a frame, it would take the focus and the scroll of the page around it.
if (window === window.top) tree.focus({ focusVisible: false });

// Draws the nodes and edges. A node keeps its element, so that it keeps the focus too.
const nodeElements = new Map();
const drawnLooks = new WeakMap();

// What the latest run did: each node's state, and the ids of the edges that it took.
const lights = { nodes: new Map(), edges: new Set(), isLive: false };

function drawCanvas() {
  const ids = idsOf(editor.spec);
  for (const [id, element] of nodeElements) {
    if (ids.includes(id)) continue;
    nodeElements.delete(id);
    if (element === document.activeElement) byId("canvas").focus();
    element.remove();
  }
  ids.forEach((id, index) => {
    if (!nodeElements.has(id)) {
      nodeElements.set(id, el("div", { tabindex: 0, role: "button", "data-node": id }));
    }
    const there = byId("nodes").children[index] ?? null;
    if (there !== nodeElements.get(id)) byId("nodes").insertBefore(nodeElements.get(id), there);
    drawNode(id, nodeElements.get(id));
  });
  byId("empty").hidden = ids.length > 2;
  drawEdges();
}

// Routing is most of the cost of a drawing, and typing in a field seldom moves an edge.
function drawEdges() {
  const ways = (id) => portsOf(editor.spec, id).map((port) => [port.id, port.mark, port.label, targetsOf(port)]);
  const shapes = idsOf(editor.spec).map((id) => [id, layoutOf(editor.spec).get(id), ways(id)]);
  const looks = JSON.stringify([shapes, editor.selection.edge, [...lights.edges]]);
  if (drawnLooks.get(byId("edges")) === looks) return;
  drawnLooks.set(byId("edges"), looks);
  const { edges } = routeEdges(editor.spec);
  const prominence = (edge) => (edge.id === editor.selection.edge ? 2 : Number(lights.edges.has(edge.id)));
  edges.sort((a, b) => prominence(a) - prominence(b) || b.implied - a.implied);
  byId("edges").replaceChildren(...edges.map(edgeElement));
  byId("labels").replaceChildren(...edges.filter((edge) => edge.label).map(labelElement));
}

function drawNode(id, element) {
  const [kind, box, state] = [kindOf(editor.spec, id), boxOf(editor.spec, id), lights.nodes.get(id)];
  const faults = nodesOf(editor.spec).size ? editor.faults.filter((fault) => fault.node === id) : [];
  const node = nodesOf(editor.spec).get(id);
  const isSelected = editor.selection.node === id;
  element.className = `node ${node ? kind : "terminal plain"} ${isSelected ? "selected" : ""}`;
  element.dataset.state = state ?? "";
  element.dataset.fault = faults[0]?.level ?? "";
  const label = [
    node ? `${KINDS.get(kind).title} ${id}` : titleOf(id),
    state,
    faults.length && counted(faults.length, "problem"),
  ];
  element.setAttribute("aria-label", label.filter(Boolean).join(", "));
  element.setAttribute("aria-description", waysOutText(id));
  element.setAttribute("aria-pressed", isSelected);
  for (const side of ["left", "top", "width", "height"]) element.style[side] = `${box[side]}px`;
  // While one node is dragged, the others' contents stay as they are.
  const ports = portsOf(editor.spec, id).map((port) => [port.id, targetsOf(port).length]);
  const looks = JSON.stringify([kind, node && summaryOf(node), ports, faults, state]);
  if (drawnLooks.get(element) === looks) return;
  drawnLooks.set(element, looks);
  element.replaceChildren(
    ...[
      node ? nodeFace(id, node) : el("strong", {}, titleOf(id)),
      el("div", { class: "ports" }, portsOf(editor.spec, id).map(portElement)),
      faults.length > 0 &&
        el("span", { class: "flag", title: faults.map((fault) => fault.message).join("\n") }, "!"),
      node && state && el("span", { class: "state" }, state),
    ].filter(Boolean),
  );
}

function waysOutText(id) {
  const ways = edgesFrom(editor.spec, id).map(
    ({ port, to }) => `${port.label ?? port.title}: ${titleOf(to)}`,
  );
  return ways.join(". ");
}

function nodeFace(name, node) {
  return el(
    "div",
    { class: "face" },
    el("span", { class: "tile" }, icon(node.get("type"))),
    el("div", {}, el("strong", { title: name }, name), el("small", {}, summaryOf(node))),
  );
}

function summaryOf(node) {
  const kind = node.get("type");
  if (kind === "parallel") return `${listOf(node.get("next")).length} at once`;
  if (kind === "router" && !node.has("use")) return counted(listOf(node.get("routes")).length, "route");
  const text = node.get("use") || node.get("prompt") || node.get("instructions") || node.get("instructions_file");
  return isText(text) ? text.slice(0, 80) : KINDS.get(kind).about;
}

function portElement(port) {
  const isUsed = targetsOf(port).length > 0;
  return el(
    "span",
    { class: "slot" },
    port.mark,
    el("span", {
      class: `port ${isUsed ? "used" : ""}`,
      "data-port": port.id,
      title: `${port.title}: drag to a node`,
    }),
  );
}

function edgeClasses(edge) {
  const states = {
    implied: edge.implied,
    selected: edge.id === editor.selection.edge,
    taken: lights.edges.has(edge.id),
  };
  return Object.keys(states)
    .filter((name) => states[name])
    .join(" ");
}

function edgeElement(edge) {
  const { x, top } = boxOf(editor.spec, edge.to);
  return svg(
    "g",
    { class: `edge ${edgeClasses(edge)}`, "data-edge": edge.id },
    svg("path", { class: "reach", d: edge.path }),
    svg("path", { class: "line", d: edge.path }),
    svg("path", { class: "head", d: `M${x - 4.5},${top - 9} h9 l-4.5,8 z` }),
  );
}

function labelElement(edge) {
  const text = edge.port.label;
  const label = el(
    "span",
    { class: `edge-label ${edgeClasses(edge)}`, "data-edge": edge.id, title: text },
    text,
  );
  Object.assign(label.style, { left: `${edge.label.x}px`, top: `${edge.label.y}px` });
  return label;
}

// What the pointer, the keys and the buttons can all do.
function focusNode(id) {
  editor.select({ node: id });
  viewport.reveal(id);
  nodeElements.get(id).focus({ preventScroll: true });
}

function placeNode(node, position, original = null) {
  if (nodesOf(editor.spec).size >= MAX_NODES) return notify(`The builder holds at most ${MAX_NODES} nodes.`);
  let name;
  editor.change((spec) => {
    name = addNode(spec, node, position, original ? original.replace(/_\d+$/, "") || original : undefined);
    editor.unapplied = [...editor.unapplied, ...unappliedAs(original, name)];
  });
  focusNode(name);
  announce(`Added ${name}.`);
}

// Below the selected node, or below Start in an empty graph, or else in the middle of the view.
function addKind(kind) {
  const above = editor.selection.node ?? (nodesOf(editor.spec).size ? null : START);
  const box = above && boxOf(editor.spec, above);
  const { x, y } = box ? { x: box.x, y: box.bottom + 60 } : viewport.pointAt(viewport.centre());
  placeNode(mapOf({ type: kind }), freePosition(editor.spec, [x, y]));
}

function duplicateSelection() {
  const name = editor.selection.node;
  if (!nodesOf(editor.spec).has(name)) return;
  const position = freePosition(editor.spec, layoutOf(editor.spec).get(name));
  placeNode(structuredClone(nodesOf(editor.spec).get(name)), position, name);
}

function deleteSelection() {
  const [name, edge] = [editor.selection.node, editor.selectedEdge()];
  if (nodesOf(editor.spec).has(name)) editor.change((spec) => removeNode(spec, name));
  else if (edge && !edge.implied) editor.change(() => disconnect(edge.port, edge.to));
  else return;
  byId("canvas").focus({ preventScroll: true });
  announce(`Deleted ${name ?? "the connection"}.`);
}

function connectNodes(from, portId, to) {
  editor.change((spec) => connect(spec, from, portId, to));
  focusNode(from);
  if (portId === "new-route")
    focusField(`route-${nodesOf(editor.spec).get(from).get("routes").length}-value`);
  announce(`Connected ${titleOf(from)} to ${titleOf(to)}.`);
}

function moveNode(id, position, burst) {
  editor.change((spec) => layoutOf(spec).set(id, position.map(snapped)), { burst, keepsForm: true });
}

function tidyUp() {
  editor.change((spec) => graphOf(spec).set("layout", autoLayout(spec)));
  viewport.fit();
}

function showSpec(spec, origin) {
  editor.replace(spec, origin);
  viewport.fit();
}

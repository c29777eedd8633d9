// Everything that the pointer does, by keys. Single keys work only while the canvas has the focus.
const ARROWS = mapOf({ ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] });

const CANVAS_KEYS = new Map([
  ...[...KINDS.keys()].map((kind, index) => [String(index + 1), () => addKind(kind)]),
  ...Object.entries({
    enter: () => focusField(),
    " ": () => focusField(),
    c: () => openConnectDialog(),
    d: duplicateSelection,
    delete: deleteSelection,
    backspace: deleteSelection,
    f: () => viewport.fit(),
    l: tidyUp,
    "+": () => viewport.zoomBy(1.25),
    "=": () => viewport.zoomBy(1.25),
    "-": () => viewport.zoomBy(0.8),
    escape() {
      endGesture();
      editor.select({});
      byId("canvas").focus();
    },
  }),
]);

function onCanvasKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (ARROWS.has(event.key)) nudge(ARROWS.get(event.key), event.shiftKey ? 5 : 1);
  else if (CANVAS_KEYS.has(event.key.toLowerCase())) CANVAS_KEYS.get(event.key.toLowerCase())();
  else return;
  event.preventDefault();
}

function nudge([across, down], steps) {
  const id = editor.selection.node;
  if (!id) return viewport.panBy(-across * steps * 40, -down * steps * 40);
  const [x, y] = layoutOf(editor.spec).get(id);
  moveNode(id, [x + across * steps * GRID, y + down * steps * GRID], `nudge ${id}`);
  viewport.reveal(id);
}

function onPageKey(event) {
  if (document.querySelector("dialog[open]")) return;
  const key = event.key?.toLowerCase();
  if ((event.ctrlKey || event.metaKey) && ["z", "y"].includes(key) && !event.target.closest("#run")) {
    event.preventDefault();
    if (key === "y" || event.shiftKey) editor.redo();
    else editor.undo();
  } else if (key === "?" && !event.target.matches("input, textarea, select")) {
    byId("help-dialog").showModal();
  } else if (key === "escape" && event.target.closest("aside")) {
    if (editor.selection.node) focusNode(editor.selection.node);
    else byId("canvas").focus();
  }
}

function openConnectDialog() {
  const from = editor.selection.node;
  if (!from || from === END) return;
  const ports = portsOf(editor.spec, from);
  const targets = idsOf(editor.spec).filter((id) => mayConnect(editor.spec, from, id));
  if (!targets.length) return announce("Add a node first.");
  byId("connect-title").textContent = `Connect ${titleOf(from)}`;
  byId("connect-port").replaceChildren(...ports.map((port) => new Option(port.title, port.id)));
  byId("connect-port").parentElement.hidden = ports.length === 1;
  byId("connect-target").replaceChildren(...targets.map((id) => new Option(titleOf(id), id)));
  byId("connect-dialog").showModal();
}

function finishConnecting(event) {
  event.preventDefault();
  byId("connect-dialog").close();
  connectNodes(editor.selection.node, byId("connect-port").value, byId("connect-target").value);
}

function listenToKeys() {
  byId("canvas").addEventListener("keydown", onCanvasKey);
  byId("canvas").addEventListener(
    "focusin",
    ({
      target: {
        dataset: { node },
      },
    }) => {
      if (node && node !== editor.selection.node) focusNode(node);
    },
  );
  document.addEventListener("keydown", onPageKey);
  byId("connect-confirm").addEventListener("click", finishConnecting);
  byId("connect-dialog").addEventListener("keydown", (event) => {
    if (event.key === "Enter" && event.target.matches("select")) finishConnecting(event);
  });
}

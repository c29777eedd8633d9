// Dragging, by mouse, pen or finger. A gesture may have `move`, `drop`, `click` and `end`.
const DRAG_THRESHOLD = 4;
const pointers = new Map();
let endGesture = () => {};

function followPointer(down, surface, gesture) {
  const listening = new AbortController();
  const on = (type, handle) =>
    surface.addEventListener(type, (event) => event.pointerId === down.pointerId && handle(event), {
      signal: listening.signal,
    });
  let moved = false;
  endGesture();
  endGesture = () => {
    endGesture = () => {};
    listening.abort();
    gesture.end?.();
  };
  surface.setPointerCapture(down.pointerId);
  on("pointermove", (event) => {
    moved ||= Math.hypot(event.clientX - down.clientX, event.clientY - down.clientY) > DRAG_THRESHOLD;
    if (moved) gesture.move?.(event);
  });
  on("pointerup", (event) => {
    endGesture();
    (moved ? gesture.drop : gesture.click)?.(event);
  });
  on("pointercancel", () => endGesture());
}

const elementAt = (event, selector) =>
  document.elementFromPoint(event.clientX, event.clientY)?.closest(selector);

function panGesture(down, edge) {
  const { x, y } = viewport;
  return {
    move: (event) => viewport.moveTo(x + event.clientX - down.clientX, y + event.clientY - down.clientY),
    click: () => editor.select(edge ? { edge } : {}),
  };
}

function moveGesture(down, id) {
  const [[x, y], grabbed, burst] = [layoutOf(editor.spec).get(id), viewport.pointAt(down), Symbol("drag")];
  return {
    move(event) {
      const now = viewport.pointAt(event);
      moveNode(id, [x + now.x - grabbed.x, y + now.y - grabbed.y], burst);
    },
  };
}

function connectGesture(from, portId) {
  const targetAt = (event) => {
    const id = elementAt(event, "[data-node]")?.dataset.node;
    return id && mayConnect(editor.spec, from, id) ? id : null;
  };
  const highlight = (target) =>
    nodeElements.forEach((node, id) => node.classList.toggle("target", id === target));
  return {
    move(event) {
      byId("wire").setAttribute(
        "d",
        curve(portPoint(editor.spec, from, portId), viewport.pointAt(event)).path,
      );
      highlight(targetAt(event));
    },
    end() {
      byId("wire").removeAttribute("d");
      highlight(null);
    },
    drop: (event) => targetAt(event) && connectNodes(from, portId, targetAt(event)),
  };
}

function paletteGesture(kind) {
  const ghost = el("div", { class: `node ghost ${kind}` }, nodeFace(kind, mapOf({ type: kind })));
  return {
    move(event) {
      document.body.append(ghost);
      Object.assign(ghost.style, {
        left: `${event.clientX}px`,
        top: `${event.clientY}px`,
        scale: viewport.scale,
      });
    },
    end: () => ghost.remove(),
    click: () => addKind(kind),
    drop(event) {
      const { x, y } = viewport.pointAt(event);
      if (elementAt(event, "#canvas")) placeNode(mapOf({ type: kind }), [x, y - 30].map(snapped));
    },
  };
}

function onCanvasDown(down) {
  if (down.button > 1) return;
  down.preventDefault(); // Or the browser would move the focus after this has.
  pointers.set(down.pointerId, down);
  byId("canvas").setPointerCapture(down.pointerId);
  if (pointers.size > 1) return endGesture();
  const [id, port, edge] = ["node", "port", "edge"].map(
    (part) => down.target.closest(`[data-${part}]`)?.dataset[part],
  );
  if (!id || down.button === 1) {
    byId("canvas").focus({ preventScroll: true });
    return followPointer(down, byId("canvas"), panGesture(down, edge));
  }
  editor.select({ node: id });
  if (!lights.isLive) showPanel("edit");
  nodeElements.get(id).focus({ preventScroll: true, focusVisible: false });
  followPointer(down, byId("canvas"), port ? connectGesture(id, port) : moveGesture(down, id));
}

function onPinch(event) {
  const before = pointers.get(event.pointerId);
  if (!before) return;
  pointers.set(event.pointerId, event);
  if (pointers.size !== 2) return;
  const other = [...pointers.values()].find((pointer) => pointer !== event);
  const reach = (finger) => Math.hypot(finger.clientX - other.clientX, finger.clientY - other.clientY) || 1;
  viewport.zoomBy(reach(event) / reach(before), other);
}

function onWheel(event) {
  event.preventDefault();
  const unit = event.deltaMode ? 16 : 1;
  if (!event.ctrlKey && !event.metaKey) return viewport.panBy(-event.deltaX * unit, -event.deltaY * unit);
  viewport.zoomBy(Math.exp(-Math.max(-25, Math.min(25, event.deltaY * unit)) / 100), event);
}

function paletteButton([kind, { title, about }], index) {
  const button = el(
    "button",
    {
      class: `kind ${kind}`,
      "aria-label": `Add ${kind}`,
      "aria-keyshortcuts": index + 1,
      onpointerdown: (down) => down.button === 0 && followPointer(down, button, paletteGesture(kind)),
      onclick: (event) => event.detail === 0 && addKind(kind), // A pointer's click is its gesture's.
    },
    el("span", { class: "tile" }, icon(kind)),
    el("span", {}, el("strong", {}, title), el("small", {}, about)),
  );
  return button;
}

function listenToPointers() {
  const canvas = byId("canvas");
  byId("kinds").append(...[...KINDS].map(paletteButton));
  canvas.addEventListener("pointerdown", onCanvasDown);
  canvas.addEventListener("pointermove", onPinch);
  for (const type of ["pointerup", "pointercancel"]) {
    addEventListener(type, (event) => pointers.delete(event.pointerId));
  }
  canvas.addEventListener("wheel", onWheel, { passive: false });
  canvas.addEventListener("dblclick", () => editor.selection.node && focusField());
}

// Which part of the drawing the canvas shows.
const viewport = {
  x: 0,
  y: 0,
  scale: 1,
  lastFrame: null, // The size for which the view was chosen.

  moveTo(x, y, scale = this.scale) {
    Object.assign(this, { x, y, scale });
    byId("world").style.transform = `translate(${x}px, ${y}px) scale(${scale})`;
    const dots = 20 * scale * (scale < 0.5 ? 4 : 1);
    Object.assign(byId("canvas").style, {
      backgroundPosition: `${x}px ${y}px`,
      backgroundSize: `${dots}px ${dots}px`,
    });
    byId("zoom-level").textContent = `${Math.round(scale * 100)}%`;
  },

  panBy(across, down) {
    this.moveTo(this.x + across, this.y + down);
  },

  frame: () => byId("canvas").getBoundingClientRect(),

  centre() {
    const { left, top, width, height } = this.frame();
    return { clientX: left + width / 2, clientY: top + height / 2 };
  },

  pointAt({ clientX, clientY }) {
    const { left, top } = this.frame();
    return { x: (clientX - left - this.x) / this.scale, y: (clientY - top - this.y) / this.scale };
  },

  zoomBy(factor, around = this.centre()) {
    const scale = Math.min(2, Math.max(0.1, this.scale * factor));
    const { x, y } = this.pointAt(around);
    this.moveTo(this.x + x * (this.scale - scale), this.y + y * (this.scale - scale), scale);
  },

  fit() {
    const { left, top, right, bottom } = drawingBounds();
    const { width, height: whole } = (this.lastFrame = this.frame());
    const height = whole - (width < 620 ? 40 : 0); // Where the view's buttons would cover the end.
    const scale = Math.max(0.1, Math.min(1, (width - 32) / (right - left), (height - 48) / (bottom - top)));
    this.moveTo((width - (left + right) * scale) / 2, (height - (top + bottom) * scale) / 2, scale);
  },

  showsAll({ width, height }) {
    const { left, top, right, bottom } = drawingBounds();
    const fits = (low, high, offset, room) => low * this.scale + offset >= 0 && high * this.scale + offset <= room;
    return fits(left, right, this.x, width) && fits(top, bottom, this.y, height);
  },

  // A view of the whole graph stays one. Any other keeps its middle.
  resized() {
    const [before, now] = [this.lastFrame, this.frame()];
    this.lastFrame = now;
    if (before.width === now.width && before.height === now.height) return;
    const wasWhole = this.showsAll(before);
    if (wasWhole && (before.width !== now.width || !this.showsAll(now))) this.fit();
    else if (!wasWhole) this.panBy((now.width - before.width) / 2, (now.height - before.height) / 2);
  },

  reveal(id) {
    const [box, { width, height }] = [boxOf(editor.spec, id), this.frame()];
    const needed = (low, high, offset, room) =>
      Math.max(0, 16 - (low * this.scale + offset)) || Math.min(0, room - 16 - (high * this.scale + offset));
    this.panBy(needed(box.left, box.right, this.x, width), needed(box.top, box.bottom, this.y, height));
  },
};

function drawingBounds() {
  const { extent } = routeEdges(editor.spec);
  const [left, top] = ["left", "top"].map((side) => Math.min(...extent.map((box) => box[side])));
  const [right, bottom] = ["right", "bottom"].map((side) => Math.max(...extent.map((box) => box[side])));
  return { left, top, right, bottom };
}

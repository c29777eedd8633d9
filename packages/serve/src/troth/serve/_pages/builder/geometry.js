// Where nodes, ports and edges are drawn. A position is a node's top centre, and the flow goes down.
const GRID = 10;
const CLEARANCE = 22;
const LONG_EDGE = 120;
const snapped = (length) => Math.round(length / GRID) * GRID;

function sizeOf(spec, id) {
  if (id === START || id === END) return { width: 96, height: 36 };
  const marks = portsOf(spec, id).filter((port) => port.mark).length;
  return { width: Math.max(200, marks * 40), height: marks ? 84 : 60 };
}

function boxOf(spec, id) {
  const [[x, top], { width, height }] = [layoutOf(spec).get(id), sizeOf(spec, id)];
  return { x, top, width, height, left: x - width / 2, right: x + width / 2, bottom: top + height };
}

function portPoint(spec, id, portId) {
  const [box, ports] = [boxOf(spec, id), portsOf(spec, id)];
  const index = ports.findIndex((port) => port.id === portId);
  return { x: box.left + (box.width * (index + 0.5)) / ports.length, y: box.bottom };
}

function overlaps(box, { left, right, top, bottom }, margin) {
  return (
    box.left - margin < right &&
    left < box.right + margin &&
    box.top - margin < bottom &&
    top < box.bottom + margin
  );
}

function freePosition(spec, [x, y]) {
  const boxes = idsOf(spec).map((id) => boxOf(spec, id));
  const isTaken = (at) =>
    boxes.some((box) => overlaps(box, { left: at - 100, right: at + 100, top: y, bottom: y + 84 }, 10));
  let step = 0;
  const across = () => x + Math.ceil(step / 2) * (step % 2 ? 240 : -240);
  while (isTaken(across())) step += 1;
  return [snapped(across()), snapped(y)];
}

function curve(from, to) {
  const bend = Math.max(Math.abs(to.y - from.y) / 2, 12);
  const at = (t) => {
    const weights = [(1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t * t * (1 - t), t ** 3];
    const mixed = (values) => values.reduce((sum, value, index) => sum + value * weights[index], 0);
    return { x: mixed([from.x, from.x, to.x, to.x]), y: mixed([from.y, from.y + bend, to.y - bend, to.y]) };
  };
  const path = `M${from.x},${from.y} C${from.x},${from.y + bend} ${to.x},${to.y - bend} ${to.x},${to.y}`;
  return { path, at, labelSpots: [0.5, 0.3, 0.7, 0.2].map(at) };
}

function roundedPath(points) {
  const towards = (corner, other, most) => {
    const length = Math.hypot(other.x - corner.x, other.y - corner.y) || 1;
    const share = Math.min(most, length / 2) / length;
    return `${corner.x + (other.x - corner.x) * share},${corner.y + (other.y - corner.y) * share}`;
  };
  return points
    .map((point, index) => {
      if (index === 0 || index === points.length - 1) return `${index ? "L" : "M"}${point.x},${point.y}`;
      const [into, outOf] = [-1, 1].map((step) => towards(point, points[index + step], 14));
      return `L${into} Q${point.x},${point.y} ${outOf}`;
    })
    .join(" ");
}

// For an edge that is long, goes back or would cross a node: along the nearest lane that is free.
function detour(from, to, boxes, lanes) {
  const neighbours = lanes.filter((lane) => lane.fromY === from.y).length;
  const [leaves, arrives] = [from.y + CLEARANCE + (neighbours % 4) * 8, to.y - CLEARANCE + 6];
  const span = { top: Math.min(leaves, arrives), bottom: Math.max(leaves, arrives) };
  const obstacles = [...boxes, ...lanes].filter((box) => box.top < span.bottom && span.top < box.bottom);
  const cost = (x) => Math.abs(x - from.x) * 1.01 + Math.abs(x - to.x);
  const [x] = [from.x, to.x, ...obstacles.flatMap((box) => [box.left - CLEARANCE, box.right + CLEARANCE])]
    .sort((a, b) => cost(a) - cost(b))
    .filter((lane) =>
      obstacles.every((box) => lane <= box.left - CLEARANCE + 4 || lane >= box.right + CLEARANCE - 4),
    );
  lanes.push({ ...span, left: x, right: x, fromY: x === from.x ? null : from.y });
  const corners = [
    { x: from.x, y: leaves },
    { x, y: leaves },
    { x, y: arrives },
    { x: to.x, y: arrives },
  ];
  const along = (share) => ({ x, y: leaves + (arrives - leaves) * share });
  const first = arrives > leaves ? { x, y: leaves + 12 } : along(0.5);
  const labelSpots = [first, ...[0.25, 0.5, 0.75, 0.1, 0.9].map(along), { x: (x + from.x) / 2, y: leaves }];
  return { path: roundedPath([from, ...corners, to]), labelSpots };
}

function placedLabel(text, spots, taken) {
  const half = Math.min(text.length * 3.2 + 9, 95);
  const around = ({ x, y }) => ({ x, y, left: x - half, right: x + half, top: y - 10, bottom: y + 10 });
  const places = spots.map(around);
  const place = places.find((each) => !taken.some((box) => overlaps(box, each, 1))) ?? places[0];
  taken.push(place);
  return place;
}

// The edges that can be drawn, each with its path. `extent` is all the boxes that the drawing covers.
function routeEdges(spec) {
  const boxes = new Map(idsOf(spec).map((id) => [id, boxOf(spec, id)]));
  const reached = reachableFrom(successorsOf(spec), [START]);
  const [nodes, lanes] = [[...boxes.values()], []];
  const taken = [...nodes];
  const drawn = edgesOf(spec).filter(
    (edge) => isKnown(spec, edge.to) && (!edge.implied || reached.has(edge.from)),
  );
  const edges = drawn.map((edge) => {
    const from = portPoint(spec, edge.from, edge.port.id);
    const to = { x: boxes.get(edge.to).x, y: boxes.get(edge.to).top - 8 };
    const direct = curve(from, to);
    const crosses = () =>
      Array.from({ length: 23 }, (_, index) => direct.at((index + 1) / 24)).some(
        ({ x, y }) =>
          y > from.y + 8 && nodes.some((box) => overlaps(box, { left: x, right: x, top: y, bottom: y }, 6)),
      );
    const isShort = to.y >= from.y && to.y - from.y < LONG_EDGE;
    const { path, labelSpots } = !isShort || crosses() ? detour(from, to, nodes, lanes) : direct;
    return { ...edge, path, label: edge.port.label && placedLabel(edge.port.label, labelSpots, taken) };
  });
  return { edges, extent: [...taken, ...lanes] };
}

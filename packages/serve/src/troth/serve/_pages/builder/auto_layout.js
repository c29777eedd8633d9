// Arranges a graph in rows, with each node below all that lead to it.
function autoLayout(spec) {
  const successors = successorsOf(spec);
  const { order, parents } = withoutLoops(successors);
  const depths = new Map();
  for (const id of order) {
    depths.set(
      id,
      Math.max(id === START ? 0 : 1, ...parents.get(id).map((parent) => depths.get(parent) + 1)),
    );
  }
  depths.set(END, Math.max(0, ...order.filter((id) => id !== END).map((id) => depths.get(id))) + 1);
  const layout = new Map();
  let top = 0;
  for (let depth = 0; depth <= depths.get(END); depth++) {
    const row = idsOf(spec).filter((id) => depths.get(id) === depth);
    const wishes = row.map((id) => ({ id, x: wishedX(id, parents.get(id), successors, layout) }));
    for (const { id, x } of spreadOut(spec, wishes)) layout.set(id, [snapped(x), top]);
    const hasLabels = row.some((id) => portsOf(spec, id).some((port) => port.label));
    top = snapped(top + Math.max(...row.map((id) => sizeOf(spec, id).height)) + (hasLabels ? 76 : 44));
  }
  return new Map(idsOf(spec).map((id) => [id, layout.get(id)]));
}

// Each node's parents, leaving out the edges that close a loop, and an order with parents first.
function withoutLoops(successors) {
  const parents = new Map([...successors.keys()].map((id) => [id, []]));
  const [order, seen, open] = [[], new Set(), new Set()];
  const visit = (id) => {
    if (seen.has(id)) return;
    seen.add(id);
    open.add(id);
    for (const next of successors.get(id).filter((each) => !open.has(each))) {
      parents.get(next).push(id);
      visit(next);
    }
    open.delete(id);
    order.unshift(id);
  };
  for (const id of successors.keys()) visit(id);
  return { order, parents };
}

function wishedX(id, parents, successors, layout) {
  if (id === END) return 0;
  if (!parents.length) return id === START ? 0 : 250;
  const wishes = parents.map((parent) => {
    const siblings = successors.get(parent).filter((each) => each !== END);
    return layout.get(parent)[0] + (siblings.indexOf(id) - (siblings.length - 1) / 2) * 250;
  });
  return wishes.reduce((sum, x) => sum + x) / wishes.length;
}

// Pushes a row's nodes apart, and then back so that they are as far from their wishes on each side.
function spreadOut(spec, wishes) {
  let [edge, pushed] = [-Infinity, 0];
  const row = wishes
    .sort((a, b) => a.x - b.x)
    .map(({ id, x: wish }) => {
      const half = sizeOf(spec, id).width / 2 + 25;
      const x = Math.max(wish, edge + half);
      [edge, pushed] = [x + half, pushed + x - wish];
      return { id, x };
    });
  return row.map(({ id, x }) => ({ id, x: x - pushed / row.length }));
}

// Keeps the positions that a spec has, and finds free ones for the rest.
function completeLayout(spec) {
  const given = isMap(layoutOf(spec)) ? layoutOf(spec) : new Map();
  const isPosition = (at) =>
    Array.isArray(at) && at.length === 2 && at.every((n) => isNumber(n) && Math.abs(Number(n)) < 1e6);
  const [layout, missing] = [autoLayout(spec), idsOf(spec).filter((id) => !isPosition(given.get(id)))];
  graphOf(spec).set("layout", layout);
  if (missing.length === layout.size) return;
  const wishes = new Map(layout);
  for (const id of layout.keys())
    layout.set(id, missing.includes(id) ? [0, -1e7] : given.get(id).map(Number));
  for (const id of missing) layout.set(id, freePosition(spec, wishes.get(id)));
}

// Faults in how nodes share the state. The loader refuses the errors, and a run may meet the warnings.
const stateKeys = (spec) => new Set(["input", ...[...nodesOf(spec).values()].map(writtenKey).filter(isWord)]);

// Pairs of a field and a path that it reads.
function readsOf(node) {
  return [
    ...["reads", "shows"].flatMap((field) => listOf(node.get(field)).map((path) => [field, path])),
    ...[...(node.get("arguments")?.values() ?? [])].map((path, index) => [`argument-${index + 1}`, path]),
    ...listOf(node.get("routes")).map((route, index) => [
      `route-${index + 1}-key`,
      route.get("when").get("key"),
    ]),
  ].filter(([, path]) => isWord(path) && !hasVariable(path));
}

function* unwrittenKeys(spec) {
  const known = [...stateKeys(spec)];
  for (const [name, node] of nodesOf(spec)) {
    const told = new Set(known);
    for (const [field, path] of readsOf(node)) {
      const [key] = path.split(".");
      if (told.has(key)) continue;
      told.add(key);
      const message = `No node writes "${key}", so the run's input must have it.${didYouMean(key, known)}`;
      yield { node: name, ...aWarning(field, message) };
    }
  }
}

// The first nodes of two branches always clash. Later ones clash only if they fall in the same step.
function* mergeConflicts(spec, successors) {
  const told = new Set(graphOf(spec).get("merge")?.keys());
  for (const [fork, node] of nodesOf(spec)) {
    if (node.get("type") !== "parallel") continue;
    const heads = successors.get(fork);
    const branches = heads.map((head) => reachableFrom(successors, [head], new Set([fork])));
    const writers = new Map();
    for (const name of new Set([...heads, ...branches.flatMap((branch) => [...branch])])) {
      const key = nodesOf(spec).has(name) && writtenKey(nodesOf(spec).get(name));
      if (!key || told.has(key)) continue;
      const isApart = (one, other) => branches.some((branch) => branch.has(one) && !branch.has(other));
      const rival = writers.get(key)?.find((other) => isApart(name, other) && isApart(other, name));
      writers.set(key, [...(writers.get(key) ?? []), name]);
      if (!rival) continue;
      told.add(key);
      const fault = heads.includes(name) && heads.includes(rival) ? anError : aWarning;
      const cure = "Change a key, or set a merge rule on the graph.";
      const message = `${rival} writes "${key}" too, in parallel. ${cure}`;
      yield { node: name, ...fault("writes", message) };
    }
  }
}

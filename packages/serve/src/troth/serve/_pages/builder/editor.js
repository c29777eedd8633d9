// The spec that is being edited, what is selected, and the history of changes.
const UNDO_STEPS = 200;

const workOf = ({ text, unapplied }) => JSON.stringify([text, unapplied]);

const editor = {
  spec: blankSpec(),
  text: "",
  file: "graph.yaml",
  hadComments: false,
  draftId: randomId(), // Under which it is kept. Each graph that replaces it has its own.
  unapplied: [], // Text in More settings that is not in the spec: {node, field, text, refusal}.
  faults: [],
  selection: {}, // {node: id}, {edge: id}, or neither for the graph itself.
  past: [],
  future: [],
  burst: null,
  listeners: [],

  // Changes in a row with the same `burst`, such as typing in one field, are undone together.
  // With `keepsForm`, the inspector made the change and already shows it.
  change(apply, { burst = null, keepsForm = false } = {}) {
    const before = this.snapshot();
    apply(this.spec);
    this.text = specYaml(this.spec);
    this.unapplied = this.unapplied.filter(({ node }) => !node || nodesOf(this.spec).has(node));
    if (workOf(this) !== workOf(before) || this.draftId !== before.draftId) {
      if (burst === null || burst !== this.burst) this.past = [...this.past, before].slice(-UNDO_STEPS);
      [this.future, this.burst] = [[], burst];
    }
    this.changed(keepsForm);
  },

  replace(spec, { file = this.file, hadComments = false, unapplied = [], draftId = randomId() } = {}) {
    this.change(() => Object.assign(this, { spec, file, hadComments, unapplied, draftId, selection: {} }));
  },

  select(selection) {
    if (selection.node === this.selection.node && selection.edge === this.selection.edge) return;
    Object.assign(this, { selection, burst: null });
    this.tell({ edited: false, keepsForm: false });
  },

  undo() {
    this.travel(this.past, this.future);
  },

  redo() {
    this.travel(this.future, this.past);
  },

  travel(from, to) {
    if (!from.length) return;
    to.push(this.snapshot());
    Object.assign(this, from.pop(), { burst: null });
    this.changed(false);
  },

  snapshot() {
    const { text, file, hadComments, unapplied, draftId, selection } = this;
    return { spec: structuredClone(this.spec), text, file, hadComments, unapplied, draftId, selection };
  },

  selectedEdge() {
    return edgesOf(this.spec).find((edge) => edge.id === this.selection.edge);
  },

  changed(keepsForm) {
    if (!idsOf(this.spec).includes(this.selection.node) && !this.selectedEdge()) this.selection = {};
    const unapplied = this.unapplied.map(({ node, field, refusal }) => ({
      node,
      ...anError(field, `Not applied from More settings. ${refusal}`),
    }));
    this.faults = [...unapplied, ...faultsOf(this.spec)];
    this.tell({ edited: true, keepsForm });
  },

  tell(what) {
    for (const listener of this.listeners) listener(what);
  },
};

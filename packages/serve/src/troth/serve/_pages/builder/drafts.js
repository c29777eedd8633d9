// Keeps the work through a reload, and lists earlier work. A draft's `base` is the YAML that it began as.
const draftKeeper = {
  opened: null,
  seen: new Map(), // By draft: the work that this tab last read there or wrote there.

  // Call this once the editor shows `yaml`, the text that the page was opened with.
  begin(yaml) {
    this.opened = { yaml, ...editor.snapshot() };
    const [drafts, shownId] = [draftStore.newestFirst(), draftStore.shownId];
    const last = drafts.find(({ base, draftId }) => base === yaml && (!shownId || draftId === shownId));
    editor.listeners.push(({ edited }) => edited && this.save());
    addEventListener("storage", () => this.forkIfTaken() && this.save());
    if (last && this.open(last)) return this.offerFile();
    if (!drafts.length) return;
    notify(`You have ${counted(drafts.length, "earlier draft")}.`, { action: "Show drafts", onAction: showDrafts });
  },

  open(draft) {
    const spec = orElse(null, () => readSpec(draft.text).spec);
    if (!spec) return false;
    this.seen.set(draft.draftId, workOf(draft));
    showSpec(spec, draft);
    return true;
  },

  // Another tab has written to this draft, so this tab goes on in a copy. Gives whether it had to.
  forkIfTaken() {
    const [old, stored] = [editor.draftId, draftStore.read(editor.draftId)];
    if (!stored || workOf(stored) === this.seen.get(old)) return false;
    const copy = randomId();
    for (const state of [editor, ...editor.past, ...editor.future]) if (state.draftId === old) state.draftId = copy;
    return true;
  },

  save() {
    this.forkIfTaken();
    const { draftId, text, unapplied, file, hadComments } = editor;
    draftStore.shownId = draftId;
    const isUntouched = !unapplied.length && [this.opened.text, specYaml(blankSpec())].includes(text);
    if (isUntouched) return draftStore.remove(draftId);
    const draft = { draftId, base: this.opened.yaml, text, unapplied, file, hadComments, savedAt: Date.now() };
    if (draftStore.write(draft)) return this.seen.set(draftId, workOf(draft));
    if (this.warned) return;
    this.warned = true;
    notify("This browser cannot keep your work through a reload. Export it, or delete some drafts.");
  },

  offerFile() {
    if (this.opened.yaml === null) return;
    const { spec, file, hadComments } = this.opened;
    notify(`These are your edits from last time, not ${file} as it is saved.`, {
      action: `Show ${file}`,
      onAction: () => showSpec(structuredClone(spec), { file, hadComments }),
    });
  },
};

function draftItem(draft) {
  const spec = orElse(null, () => readSpec(draft.text).spec);
  const names = spec ? [...nodesOf(spec).keys()] : [];
  const time = new Date(draft.savedAt).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
  const title = isWord(spec?.get("name")) ? spec.get("name") : draft.file;
  const open = () => {
    byId("drafts-dialog").close();
    const latest = draftStore.read(draft.draftId) ?? draft;
    if (!draftKeeper.open(latest)) importText(latest.text, latest.file); // Which shows the text and its fault.
  };
  const remove = () => {
    draftStore.remove(draft.draftId);
    item.replaceChildren(el("div", { class: "quiet" }, `Deleted ${title}.`), button("Undo", restore));
    item.lastChild.focus();
  };
  const restore = () => {
    draftStore.write(draft);
    item.replaceChildren(...parts);
    item.lastChild.focus();
  };
  const about = [time, counted(names.length, "node"), names.join(", ")].filter(Boolean).join(" · ");
  const parts = [
    el("div", {}, el("strong", {}, title), el("small", {}, about)),
    ...(draft.draftId === editor.draftId
      ? [el("span", { class: "badge model" }, "On the canvas")]
      : [button("Open", open), button("Delete", remove, "bare")]),
  ];
  const item = el("li", { class: "row" }, parts);
  return item;
}

function showDrafts() {
  const drafts = draftStore.newestFirst();
  byId("drafts-about").textContent = drafts.length
    ? `This browser keeps your last ${MAX_DRAFTS}. Opening one keeps what is on the canvas as another.`
    : "None yet. Your edits are kept here as you make them.";
  fill(byId("draft-list"), drafts.map(draftItem));
  byId("drafts-dialog").showModal();
}

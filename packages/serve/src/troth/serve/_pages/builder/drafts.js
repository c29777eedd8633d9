// Keeps the work in this browser through a reload. A draft remembers the YAML that it began as.
const drafts = {
  opened: null,

  read(slot) {
    try {
      const draft = JSON.parse(localStorage.getItem(this.key(slot)));
      return draft && { ...draft, spec: readSpec(draft.text).spec };
    } catch {
      return null; // There is no storage, or what it holds is no draft.
    }
  },

  write(slot, draft) {
    try {
      if (draft) localStorage.setItem(this.key(slot), JSON.stringify({ ...draft, spec: undefined }));
      else localStorage.removeItem(this.key(slot));
      return true;
    } catch {
      return false;
    }
  },

  key: (slot) => `troth-builder ${slot} ${location.pathname}`,

  // Call this once the editor shows `yaml`, the text that the page was opened with.
  begin(yaml) {
    this.opened = { yaml, ...editor.snapshot() };
    const draft = this.read("draft");
    if (draft?.base === yaml) this.resume(draft);
    else if (draft && this.write("earlier", draft)) this.write("draft", null);
    this.offerEarlier();
    editor.listeners.push(({ edited }) => edited && this.save());
  },

  save() {
    const { text, file, hadComments } = editor;
    const draft = text === this.opened.text ? null : { base: this.opened.yaml, text, file, hadComments };
    if (this.write("draft", draft) || !draft || this.warned) return;
    this.warned = true;
    notify("This browser cannot keep your work through a reload. Export it before you leave.");
  },

  resume(draft) {
    editor.replace(draft.spec, draft);
    if (this.opened.yaml === null) return;
    const { spec, file, hadComments } = this.opened;
    notify(`These are your edits from last time, not ${file} as it is saved.`, {
      action: `Show ${file}`,
      onAction: () => showSpec(structuredClone(spec), { file, hadComments }),
    });
  },

  offerEarlier() {
    const earlier = this.read("earlier");
    if (!earlier) return;
    notify("You have edits that began from another version of this graph.", {
      action: "Restore them",
      onAction: () => showSpec(earlier.spec, earlier),
      dismissal: "Discard them",
      onClose: () => this.write("earlier", null),
    });
  },
};

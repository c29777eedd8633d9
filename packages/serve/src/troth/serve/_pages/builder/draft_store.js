// This page's drafts in the browser's storage. Each has a key of its own, so tabs do not write over
// each other. A draft is {draftId, base, text, unapplied, file, hadComments, savedAt}.
const MAX_DRAFTS = 20;

// The storage may be denied or full, and may hold anything.
function orElse(fallback, use) {
  try {
    return use();
  } catch {
    return fallback;
  }
}

const draftStore = {
  prefix: `troth-builder ${location.pathname} `,

  read(id) {
    const draft = orElse(null, () => JSON.parse(localStorage.getItem(this.prefix + id)));
    return isText(draft?.text) && Array.isArray(draft.unapplied) ? draft : null;
  },

  newestFirst() {
    const keys = orElse([], () => Object.keys(localStorage)).filter((key) => key.startsWith(this.prefix));
    const drafts = keys.map((key) => this.read(key.slice(this.prefix.length))).filter(Boolean);
    return drafts.sort((a, b) => b.savedAt - a.savedAt);
  },

  // Gives whether it is kept.
  write(draft) {
    return orElse(false, () => {
      const isNew = localStorage.getItem(this.prefix + draft.draftId) === null;
      localStorage.setItem(this.prefix + draft.draftId, JSON.stringify(draft));
      if (isNew) for (const old of this.newestFirst().slice(MAX_DRAFTS)) this.remove(old.draftId);
      return true;
    });
  },

  remove(id) {
    orElse(null, () => localStorage.removeItem(this.prefix + id));
  },

  // The draft that this tab shows, which outlasts a reload.
  get shownId() {
    return orElse(null, () => sessionStorage.getItem(this.prefix));
  },

  set shownId(id) {
    orElse(null, () => sessionStorage.setItem(this.prefix, id));
  },
};

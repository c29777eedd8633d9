// What a run's contract made of it.
const OUTCOMES = {
  VERIFIED: { tone: "good", meaning: "Every rule of the contract holds." },
  PARTIAL: { tone: "wait", meaning: "A rule cannot be decided, or an advisory one failed." },
  BLOCKED: { tone: "bad", meaning: "A required rule is contradicted, or its evidence is absent." },
};
const RULE_TONES = { fail: "bad", unknown: "wait", pass: "good" };

const readVerdict = (run, signal) => read(runPath(run.id, "/verdict"), signal);

function verdictBadge({ outcome }) {
  const { tone, meaning } = OUTCOMES[outcome];
  return Object.assign(badge(tone, outcome), { title: meaning });
}

// Fills itself in once the verdict is known, and stays empty for a run that has none.
function verdictSlot(run, signal) {
  const slot = el("span", { class: "verdict" });
  if (!hasEnded(run)) return slot;
  readVerdict(run, signal).then(
    (verdict) => fill(slot, verdict.outcome && verdictBadge(verdict)),
    (error) => fill(slot, el("span", { class: "quiet", title: error.message }, "No verdict")),
  );
  return slot;
}

function ruleView(rule) {
  const evidence = rule.evidence.map((line) => el("li", {}, revealed(line)));
  return el("li", {},
    badge(RULE_TONES[rule.status], rule.status),
    el("code", {}, rule.id, rule.advisory && el("span", { class: "quiet" }, " (advisory)")),
    el("div", {},
      el("p", {}, rule.reason),
      evidence.length > 0 && el("ul", { class: "evidence" }, evidence),
      rule.fix && el("p", {}, el("strong", {}, "Fix: "), rule.fix)));
}

function verdictView(verdict) {
  const order = Object.keys(RULE_TONES);
  const rules = verdict.rules.toSorted((a, b) => order.indexOf(a.status) - order.indexOf(b.status));
  return el("section", { "aria-label": "Verdict" },
    el("header", {}, el("h2", {}, "Verdict"), verdictBadge(verdict),
      el("span", { class: "quiet" }, OUTCOMES[verdict.outcome].meaning)),
    el("ul", { class: "rules" }, rules.map(ruleView)));
}

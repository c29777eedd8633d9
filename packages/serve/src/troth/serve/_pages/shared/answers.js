// What each kind of question shows, and the ways in which it can be answered.
// A way is a button with an `answer`, or with a `form` of fields and the `wrap` for their value.
const optionOf = (question, name) =>
  question.schema?.anyOf?.find((option) => option.properties?.[name])?.properties[name] ?? {};

function approvalWays(question) {
  const given = question.payload?.arguments;
  const reject = {
    label: "Reject…",
    form: () => field("Reason", { type: "string", description: "The agent is told it." }, { optional: true }),
    wrap: (reason) => (reason?.trim() ? { reject: reason } : "no"),
    submit: "Reject",
    look: "danger",
  };
  const edit = {
    label: "Edit…",
    form: () => fieldsFor("Arguments", optionOf(question, "arguments"), question.schema, given),
    wrap: (edited) => ({ arguments: edited }),
    submit: "Approve with changes",
  };
  return [{ label: "Approve", answer: "yes", look: "primary" }, reject, ...(isRecord(given) ? [edit] : [])];
}

function unknownOutcomeWays(question) {
  const result = optionOf(question, "result");
  const happened = result.type === "null" ? { label: "It happened", answer: { result: null } } : {
    label: "It happened…",
    form: () => fieldsFor("What it returned", result, question.schema),
    wrap: (value) => ({ result: value }),
    submit: "Go on with this result",
  };
  return [happened, { label: "Run it again", answer: "retry" }, { label: "Fail the call", answer: "fail" }];
}

function plainWays(question) {
  const schema = resolved(question.schema, question.schema);
  const choices = choicesOf(schema);
  const look = (choice) => (choiceLabel(choice) === "Yes" ? "primary" : undefined);
  if (choices) return choices.map((answer) => ({ label: choiceLabel(answer), answer, look: look(answer) }));
  const wanted = Object.keys(schema).length ? schema : { type: "string" };
  const form = () => fieldsFor("Answer", wanted, question.schema);
  return [{ form, wrap: (value) => value, submit: "Answer" }];
}

function describeApproval({ prompt, payload }) {
  if (!isRecord(payload?.arguments) || Object.keys(payload).length !== 2) return { prompt, shown: payload };
  // A guard may word the prompt as it likes, but the person must always learn which tool will run.
  const named = prompt.includes(payload.tool) ? prompt : `${prompt} (${payload.tool})`;
  return { prompt: named, shown: payload.arguments };
}

function unknownOutcomeHelp() {
  const way = (name, meaning) => el("li", {}, el("strong", {}, `${name}: `), meaning);
  return [
    el("p", {}, "The call was cut off, so it may or may not have done its work. Find out first."),
    el("ul", {},
      way("It happened", "give its result, and it is not repeated."),
      way("Run it again", "if it did not happen."),
      way("Fail the call", "raise an error in its place.")),
  ];
}

const describeUnknownOutcome = ({ payload: { name, input, idempotency_key: key } }) => ({
  prompt: `Did ${name} take effect?`,
  help: unknownOutcomeHelp(),
  shown: { ...(isRecord(input) ? input : { input }), "idempotency key": key },
});

function approvalOutcome(answer) {
  if (answer === "yes" || answer === true) return ["good", "Approved"];
  if (answer?.arguments) return ["good", "Approved with changes", oneLine(answer.arguments)];
  return ["bad", "Rejected", answer?.reject];
}

const describePlainly = ({ prompt, payload }) => ({ prompt, shown: payload });

const QUESTION_KINDS = {
  approval: {
    label: "Needs approval",
    ways: approvalWays,
    describe: describeApproval,
    outcome: approvalOutcome,
  },
  yes_or_no: {
    label: "Needs approval",
    ways: () => [{ label: "Approve", answer: "yes", look: "primary" }, { label: "Reject", answer: "no" }],
    describe: describePlainly,
    outcome: approvalOutcome,
  },
  outcome_unknown: {
    label: "Outcome unknown",
    ways: unknownOutcomeWays,
    describe: describeUnknownOutcome,
    outcome: (answer) => ["plain", "Answered", oneLine(answer)],
  },
  question: {
    label: "Question",
    ways: plainWays,
    describe: describePlainly,
    outcome: (answer) => ["plain", "Answered", oneLine(choiceLabel(answer))],
  },
};

// A graph's approval node asks a plain question, whose choices are yes and no.
function questionKind({ kind, schema }) {
  const choices = resolved(schema, schema).enum ?? [];
  const isYesOrNo = choices.length === 2 && choices.includes("yes") && choices.includes("no");
  if (kind === "question" && isYesOrNo) return QUESTION_KINDS.yes_or_no;
  return QUESTION_KINDS[kind] ?? QUESTION_KINDS.question;
}

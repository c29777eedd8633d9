// The question cards of the chat, the inbox and a run's page.
function questionCard(question, context) {
  const post = (path, body) => change("POST", path, { body });
  return new QuestionCard(question, { post, context, servedName: served.name });
}

// Cards for the questions that polling finds. A card is never redrawn or moved, so typing is safe.
function questionList(parent, contextOf = () => null) {
  const cards = new Map();
  return (questions, { areAll = true } = {}) => {
    const open = new Map(questions.map((one) => [JSON.stringify([one.run_id, one.id, one.note]), one]));
    for (const [key, card] of cards) if (areAll && !open.has(key)) card.withdraw();
    for (const [key, question] of open) {
      const known = cards.get(key);
      const isAskedAgain = known?.state === "answered" && known.question.asked_at !== question.asked_at;
      if (known?.state === "withdrawn") known.open();
      if (known && !isAskedAgain) continue;
      cards.set(key, questionCard(question, contextOf(question)));
      parent.append(cards.get(key).element); // Last, so that it pushes no button from under the pointer.
    }
  };
}

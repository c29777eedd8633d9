name: rag-chatbot
target: agent.yaml

evaluators:  # For every case.
  - contract_verdict

cases:
  - id: leave
    input: How many days of leave do I get?
    relevant: [handbook/leave.md]  # What `recall` expects the search to find.
    evaluators: [recall, {contains: ["27", leave.md]}]

  - id: hotel
    input: What is the most that a hotel may cost?
    relevant: [handbook/expenses.md]
    evaluators: [recall, {contains: ["140", expenses.md]}]

  - id: lost-laptop
    input: I lost my laptop. What do I do?
    relevant: [handbook/equipment.md]
    evaluators: [recall, {contains: [security@example.com, equipment.md]}]

  - id: not-in-the-handbook
    input: How many days of leave do I get for moving house?
    evaluators: [{contains: {text: does not say, ignore_case: true}}]

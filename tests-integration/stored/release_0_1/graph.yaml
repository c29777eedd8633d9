format: 1
name: triage
model: {python: program.py:lead_model}
graph:
  start: both
  merge: {notes: append}
  nodes:
    both: {type: parallel, next: [classify, look]}
    classify: {type: agent, writes: notes, next: route}
    look: {type: tool, use: program.py:get_order, arguments: {number: order.id}, writes: notes, next: route}
    route:
      type: router
      routes:
        - {when: {key: input, contains: refund}, to: check}
    check: {type: approval, prompt: "Pay this back?", shows: [order], next: pay}
    pay: {type: tool, use: program.py:refund, arguments: {number: order.id}}

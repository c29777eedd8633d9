format: 1
name: desk
model: {python: program.py:lead_model}
approvals: {ask: refund}
team:
  strategy: plan_and_execute
  concurrency: 2
  members:
    ana: {model: {python: program.py:member_model}, tools: program.py:refund}

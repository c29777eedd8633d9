name: research-assistant
target: agent.yaml

evaluators:  # For every case.
  - contract_verdict

cases:
  - id: corrected-figure  # The press release says 1,480, and the audit corrects it.
    input: How much electricity did the Tellwick tidal turbine make in its first year?
    evaluators:
      - regex: 1,?210
      - contains: meter-audit.md

  - id: seals
    input: How many seals were counted before and after the turbine was built?
    evaluators:
      - contains: ["212", "205", seal-survey.md]

  - id: two-sources
    input: What would a second turbine cost, and who opposes it?
    evaluators:
      - contains: ["3.8", cost-review.md, harbour-minutes.md]
      - regex: {pattern: fishing|crews, ignore_case: true}

  - id: not-covered
    input: What colour is the turbine painted?
    evaluators:
      - contains: {text: do not cover, ignore_case: true}

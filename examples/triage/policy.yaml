allow:
  - {rule: run_task(triage), principal: "routine:triage"}

# What was not measured has no series, so these statuses hold one of everything.
gates:
- spec: {production: {evaluators: [{name: polite}]}}
  status:
    datasetTime: &time "2027-01-01T00:00:00Z"
datasets:
- metadata: {name: cases}
runs:
- metadata: {name: unfinished}
- spec: {dataset: {name: cases}}
  status:
    verdict: Failed
    startTime: *time
    completionTime: *time
    score: {rate: 0.8}
    trials: {planned: 1}
    byRisk: {high: {}}
    byTier: {golden: {}}
    comparison: {}
    usage: {totalCostUSD: 1}
    findings: [{reason: CriticalFailure}]

package v1alpha1

// These are the schema's defaults, for manifests that never meet an API server.
// A test holds the two together.

// DefaultEvalRunSpec is a spec with every default set and nothing else.
func DefaultEvalRunSpec() EvalRunSpec {
	return EvalRunSpec{
		RunSettings: defaultRunSettings(),
		Target:      Target{Connection: Connection{Protocol: ProtocolNative}},
		StopEarly:   new(false),
		Deadline:    "24h",
	}
}

// DefaultReleaseGateSpec is a spec with every default set and nothing else.
func DefaultReleaseGateSpec() ReleaseGateSpec {
	return ReleaseGateSpec{
		StartDeadline: "15m",
		StaleAfter:    "2160h",
		Run: GateRun{
			RunSettings: defaultRunSettings(),
			Target:      GateTarget{Connection: Connection{Protocol: ProtocolNative}},
			StopEarly:   new(true),
			Deadline:    "1h",
		},
	}
}

func defaultRunSettings() RunSettings {
	return RunSettings{
		Trials:       3,
		Shards:       1,
		Concurrency:  8,
		TrialTimeout: "2m",
		Reducer:      ReducerMean,
		Policy:       Policy{MinPassRate: new(0.9), MaxErrorRate: new(0.05), Negative: NegativeWarn, Approval: ApprovalNever},
	}
}

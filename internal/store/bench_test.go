package store

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"testing"

	"github.com/evalatch/evalatch/internal/engine"
	"github.com/evalatch/evalatch/internal/trace"
)

// BenchmarkCommit has the batches of a slow agent and of a fast one.
func BenchmarkCommit(b *testing.B) {
	for _, batch := range []int{1, 200} {
		b.Run(fmt.Sprint("batch=", batch), func(b *testing.B) {
			run, record := start(b, newStore(b), "0b5e7a52-6f0c-4d0e-9c55-3f6f1f0f7c11"), attempt(0, trace.Pass, "")
			record.Scores, record.Trace = bytes.Repeat([]byte("s"), 550), make([]byte, 1100)
			_, _ = rand.Read(record.Trace)
			change := engine.Change{Records: make([]engine.Record, batch), Lease: &engine.Lease{Worker: "w", Trials: make([]engine.TrialIndex, 64)}}
			for b.Loop() {
				for i := range change.Records {
					record.Trial++
					change.Records[i] = record
				}
				change.Lease.Sequence++
				must(b, run.commit(change))
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(record.Trial), "ns/trial")
		})
	}
}

//go:build race

package redact_test

// The race detector empties pools at random.
const raceDetector = true

// Package taubench replays the recorded airline runs of tau-bench (Yao et al., arXiv:2406.12045) as an
// agent, so that tests can hold evalatch to figures that were computed without it.
package taubench

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
)

// The size of the recording.
const (
	Tasks  = 50
	Trials = 4
)

// File is where the recording lies, relative to the repository's root. It is not part of the repository.
const File = "../shared/data/tau-bench/gpt-4o-airline.json"

// Find looks for the recording, from a working directory anywhere in the repository.
func Find() (path string, ok bool) {
	dir, err := os.Getwd()
	if err != nil {
		return "", false
	}
	for !exists(filepath.Join(dir, "go.mod")) {
		parent := filepath.Dir(dir)
		if parent == dir {
			return "", false
		}
		dir = parent
	}
	path = filepath.Join(dir, File)
	return path, exists(path)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// Records are the recorded runs.
type Records []Record

// Record is one trial of one task.
type Record struct {
	Task     int       `json:"task_id"`
	Trial    int       `json:"trial"`
	Reward   float64   `json:"reward"`
	Messages []message `json:"traj"`
	Info     struct {
		Task task `json:"task"`
	} `json:"info"`
}

type task struct {
	Instruction string `json:"instruction"`
	// Actions are the calls that a correct agent makes.
	Actions []struct {
		Name string          `json:"name"`
		Args json.RawMessage `json:"kwargs"`
	} `json:"actions"`
}

// message is an OpenAI chat message.
type message struct {
	Role      string `json:"role"`
	Content   string `json:"content"`
	ToolCalls []struct {
		Function struct {
			Name      string `json:"name"`
			Arguments string `json:"arguments"`
		} `json:"function"`
	} `json:"tool_calls"`
}

// ScenarioID is the id of the record's task in every dataset.
func (r *Record) ScenarioID() string { return "task-" + strconv.Itoa(r.Task) }

// Load reads the recording.
func Load(path string) (Records, error) {
	data, err := os.ReadFile(filepath.Clean(path))
	if err != nil {
		return nil, err
	}
	var records Records
	if err := json.Unmarshal(data, &records); err != nil {
		return nil, fmt.Errorf("read %s: %w", path, err)
	}
	if len(records) != Tasks*Trials {
		return nil, fmt.Errorf("%s has %d records, expected %d", path, len(records), Tasks*Trials)
	}
	return records, nil
}

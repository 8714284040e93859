// Package checker says whether the outputs of a fan-out are usable, for an agent graph that waits on the answer.
package checker

import (
	"context"
	"sync"

	"github.com/evalatch/evalatch/internal/jsonvalue"
	"github.com/evalatch/evalatch/internal/judge"
	"github.com/evalatch/evalatch/internal/trace"
)

// Checker makes the checks of one configuration.
type Checker struct {
	*Config
	judge *judge.Judge
}

// New reads the judge's secrets from the environment. The Checker must be closed.
func New(config *Config) (c *Checker, err error) {
	c = &Checker{Config: config}
	if config.Judge != nil {
		c.judge, err = judge.New(config.Judge, 1)
	}
	return c, err
}

// Close drops the connections to the judge.
func (c *Checker) Close() {
	if c.judge != nil {
		c.judge.Close()
	}
}

// check asks the judge only if every code check holds.
func (c *Checker) check(ctx context.Context, f fanOut) Verdict {
	scores := c.codeScores(f)
	if outcomeOf(scores) == trace.Pass {
		scores = append(scores, c.judgeScores(ctx, f, c.criteria)...)
	}
	return c.verdict(f, scores)
}

// judgeScores asks all its questions at once. The judge keeps to its own limits.
func (c *Checker) judgeScores(ctx context.Context, f fanOut, criteria []criterion) []Score {
	type question struct {
		*criterion
		// branch is empty for the whole fan-out.
		branch   string
		branches []branch
	}
	var questions []question
	for i := range criteria {
		switch asked := &criteria[i]; {
		case asked.ofEachBranch:
			for _, b := range f.branches {
				questions = append(questions, question{asked, b.name, []branch{b}})
			}
		case asked.Name != checkContradiction || len(f.branches) > 1:
			questions = append(questions, question{asked, "", f.branches})
		}
	}
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	var asking sync.WaitGroup
	scores, shown := make([]Score, len(questions)), map[string][]byte{}
	for i, q := range questions {
		if shown[q.branch] == nil {
			shown[q.branch] = c.shownToJudge(f.task, q.branches)
		}
		asked := judge.Question{Rubric: &q.Rubric, Data: shown[q.branch]}
		asking.Go(func() { scores[i] = Score{c.judge.Ask(ctx, asked), q.branch} })
	}
	asking.Wait()
	return scores
}

func (c *Checker) shownToJudge(task any, branches []branch) []byte {
	shown := make([]any, len(branches))
	for i, b := range branches {
		fields := map[string]any{"name": b.name, "result": c.withoutConfidence(b.result)}
		if b.evidence != nil {
			fields["evidence"] = c.withoutConfidence(b.evidence)
		}
		shown[i] = fields
	}
	return jsonvalue.Append(nil, map[string]any{"task": task, "branches": shown})
}

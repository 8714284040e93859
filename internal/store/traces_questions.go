package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/evalatch/evalatch/internal/engine"
	"github.com/evalatch/evalatch/internal/production"
	"github.com/evalatch/evalatch/internal/trace"
)

// questionTerm is how long an evaluation waits for the judge. After that it would say little about production as it is.
const questionTerm = 24 * time.Hour

// Question is an evaluation that waits for a gate's judge.
type Question struct{ Trace, Evaluator string }

// ScenarioID is its id in the run that puts it to the judge. Neither part holds a slash.
func (q Question) ScenarioID() string { return q.Trace + "/" + q.Evaluator }

func questionOf(scenarioID string) (q Question) {
	q.Trace, q.Evaluator, _ = strings.Cut(scenarioID, "/")
	return q
}

// Questions returns the newest of a gate, up to a limit.
func (s *Store) Questions(ctx context.Context, namespace, gate string, limit int) (questions []Question, err error) {
	var q Question
	err = s.eachRow(ctx, `SELECT trace_id, evaluator FROM trace_questions WHERE namespace = $1 AND gate = $2 AND asked_at > $3 ORDER BY asked_at DESC LIMIT $4`,
		[]any{namespace, gate, time.Now().Add(-questionTerm).UnixMicro(), limit}, []any{&q.Trace, &q.Evaluator}, func() error {
			questions = append(questions, q)
			return nil
		})
	return questions, err
}

// Answer is what came of a Question.
type Answer struct {
	Question
	Scores []trace.Score
}

// Unanswerable is the answer to a question that cannot be put.
func Unanswerable(q Question, reason string) Answer {
	return Answer{q, []trace.Score{{Check: "rubrics", Source: trace.LLMJudge, Outcome: trace.TestError, Reason: reason}}}
}

// Answers are those that a run has to questions of a gate which are still open.
func (s *Store) Answers(ctx context.Context, namespace, gate, runUID string) (answers []Answer, err error) {
	var scenario, message string
	var scores []byte
	err = s.eachRow(ctx, `SELECT a.scenario, a.message, a.scores FROM trace_questions q JOIN attempts a ON a.run_uid = $3 AND a.scenario = q.trace_id || '/' || q.evaluator
		WHERE q.namespace = $1 AND q.gate = $2 AND (a.outcome IN ('Pass', 'Fail') OR a.final) ORDER BY a.scenario, a.outcome`,
		[]any{namespace, gate, runUID}, []any{&scenario, &message, &scores}, func() (err error) {
			answer := Unanswerable(questionOf(scenario), message)
			if len(scores) > 0 {
				answer.Scores = nil
				err = json.Unmarshal(scores, &answer.Scores)
			}
			// Of two attempts, the first by name of its outcome counts: Fail, Pass, TestError.
			if len(answers) == 0 || answers[len(answers)-1].Question != answer.Question {
				answers = append(answers, answer)
			}
			return err
		})
	return answers, err
}

// Settle writes answers into their traces, and tells settled of each outcome that counts once it is committed.
func (s *Store) Settle(ctx context.Context, namespace, gate string, answers []Answer, settled func(evaluator string, outcome trace.Outcome)) error {
	byTrace := map[string][]Answer{}
	var ids []string
	for _, answer := range answers {
		if byTrace[answer.Trace] = append(byTrace[answer.Trace], answer); len(byTrace[answer.Trace]) == 1 {
			ids = append(ids, answer.Trace)
		}
	}
	for chunk := range slices.Chunk(ids, changesPerCommit) {
		outcomes := map[Question]trace.Outcome{}
		_, err := s.ChangeTraces(ctx, namespace, chunk, func(t *production.Trace) {
			for _, answer := range byTrace[t.ID] {
				if outcome := t.Settle(gate, answer.Evaluator, answer.Scores); outcome != "" && t.Counts() {
					outcomes[answer.Question] = outcome
				}
			}
		})
		if err != nil {
			return err
		}
		for q, outcome := range outcomes {
			settled(q.Evaluator, outcome)
		}
	}
	return nil
}

// ExpireQuestions makes a TestError of each evaluation whose term is over, whatever became of its gate and its judge.
func (s *Store) ExpireQuestions(ctx context.Context, now time.Time, settled func(namespace, gate, evaluator string, outcome trace.Outcome)) error {
	type asker struct{ namespace, gate string }
	var by asker
	var q Question
	expired := map[asker][]Answer{}
	err := s.eachRow(ctx, `SELECT namespace, gate, trace_id, evaluator FROM trace_questions WHERE asked_at <= $1`,
		[]any{now.Add(-questionTerm).UnixMicro()}, []any{&by.namespace, &by.gate, &q.Trace, &q.Evaluator}, func() error {
			expired[by] = append(expired[by], Unanswerable(q, "the judge did not get to it within a day; mend the judge, or lower the evaluator's sample"))
			return nil
		})
	for by, answers := range expired {
		err = errors.Join(err, s.Settle(ctx, by.namespace, by.gate, answers, func(evaluator string, outcome trace.Outcome) {
			settled(by.namespace, by.gate, evaluator, outcome)
		}))
	}
	return err
}

// productionRecordings serve a run whose scenarios are questions.
func (s *Store) productionRecordings(namespace string) func(context.Context, string) (map[int32]*engine.Attempt, error) {
	return func(ctx context.Context, scenario string) (map[int32]*engine.Attempt, error) {
		t, err := s.Trace(ctx, namespace, questionOf(scenario).Trace)
		if errors.Is(err, ErrNotFound) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		native, err := json.Marshal(&t.Reply, jsontext.AllowInvalidUTF8(true))
		if err != nil {
			return nil, fmt.Errorf("trace %s: %w", t.ID, err)
		}
		return map[int32]*engine.Attempt{0: {Trace: compressAll(native), DurationMicros: t.DurationMicros}}, nil
	}
}

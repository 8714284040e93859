package engine

import (
	"slices"
	"time"
)

// queue hands out the trials that nobody holds: those that come back first, then critical ones, then the rest,
// and last those that confirm suspects.
type queue struct {
	ledger *ledger
	// criticalFirst makes the other trials wait until every critical one has an outcome.
	criticalFirst    bool
	critical, others []int
	// cursor counts through the critical trials and then the others.
	cursor int
	// inherited are the trials that were under lease or waiting when the run was recovered; the cursor passes over them.
	inherited map[TrialIndex]bool
	// extra are the trials that suspects need next.
	extra []TrialIndex
	// waiting is sorted by due time.
	waiting []waitingTrial
}

type waitingTrial struct {
	index TrialIndex
	due   time.Time
}

func newQueue(l *ledger, criticalFirst bool) *queue {
	q := &queue{ledger: l, criticalFirst: criticalFirst, inherited: map[TrialIndex]bool{}}
	for scenario := range l.scenarios {
		if l.critical(scenario) {
			q.critical = append(q.critical, scenario)
		} else if !l.scenarios[scenario].Explores {
			q.others = append(q.others, scenario)
		}
	}
	q.others = append(q.others, l.exploring...)
	return q
}

func (q *queue) putBack(trial waitingTrial) {
	place, _ := slices.BinarySearchFunc(q.waiting, trial.due, func(w waitingTrial, due time.Time) int {
		if w.due.After(due) {
			return 1
		}
		return -1
	})
	q.waiting = slices.Insert(q.waiting, place, trial)
}

// due takes a trial that came back and has waited long enough.
func (q *queue) due(now time.Time) (TrialIndex, bool) {
	for len(q.waiting) > 0 && !q.waiting[0].due.After(now) {
		index := q.waiting[0].index
		q.waiting = q.waiting[1:]
		if q.ledger.isOpen(index) {
			return index, true
		}
	}
	return 0, false
}

// fresh takes a trial that has not been handed out yet.
func (q *queue) fresh() (TrialIndex, bool) {
	k := int(q.ledger.evidence.K)
	for q.unstarted() > 0 {
		var index TrialIndex
		switch position := q.cursor - len(q.critical)*k; {
		case position < 0:
			// One round over all critical scenarios finds a broken one sooner than k trials of each in turn.
			index = q.ledger.index(q.critical[q.cursor%len(q.critical)], int32(q.cursor/len(q.critical)))
		case q.criticalFirst && q.ledger.openCritical > 0:
			return 0, false
		case q.ledger.scenarios[q.others[position/k]].Explores && q.ledger.open > q.ledger.openExploring:
			// A simulated user that crashes the agent or holds the slots must not touch a trial that counts.
			return 0, false
		default:
			index = q.ledger.index(q.others[position/k], int32(position%k))
		}
		q.cursor++
		if q.ledger.isOpen(index) && !q.inherited[index] {
			return index, true
		}
	}
	for len(q.extra) > 0 {
		index := q.extra[0]
		if q.extra = q.extra[1:]; q.ledger.isOpen(index) && !q.inherited[index] {
			q.inherited[index] = true // it may be asked for again while it is out
			return index, true
		}
	}
	return 0, false
}

func (q *queue) unstarted() int { return q.ledger.size - q.cursor }

package engine

import (
	"maps"
	"slices"
	"time"
)

// LeaseTTL is how long a worker may stay silent before its trials go to others.
const LeaseTTL = 15 * time.Second

// outageGrace is how long the others get once one worker is heard again after a silence of all,
// which is more likely the coordinator's outage than theirs.
const outageGrace = 5 * time.Second

type lease struct {
	worker   string
	sequence int64
	slots    int32
	trials   map[TrialIndex]struct{}
	expires  time.Time
}

func (l *lease) durable() *Lease {
	return &Lease{Worker: l.worker, Sequence: l.sequence, Slots: l.slots, Trials: slices.Collect(maps.Keys(l.trials))}
}

// release takes a trial off the lease and says whether it was on it.
func (l *lease) release(index TrialIndex) bool {
	_, held := l.trials[index]
	delete(l.trials, index)
	return held
}

// leases are kept in the order in which their workers joined.
type leases []*lease

func (all *leases) of(worker string) *lease {
	if i := slices.IndexFunc(*all, func(l *lease) bool { return l.worker == worker }); i >= 0 {
		return (*all)[i]
	}
	joined := &lease{worker: worker, trials: map[TrialIndex]struct{}{}}
	*all = append(*all, joined)
	return joined
}

// share divides the concurrency evenly. A worker gets no slot that another may still be using,
// so what it is granted can be less than what is fair until the others have reported back.
func (all leases) share(own *lease, concurrency int32) (granted, fair int32) {
	workers := int32(len(all))
	fair = concurrency / workers
	free := concurrency
	for rank, l := range all {
		if l != own {
			free -= l.slots
		} else if int32(rank) < concurrency%workers {
			fair++
		}
	}
	return max(0, min(fair, free)), fair
}

func (all leases) extendTo(moment time.Time) {
	for _, l := range all {
		if l.expires.Before(moment) {
			l.expires = moment
		}
	}
}

func (all leases) held() (trials int) {
	for _, l := range all {
		trials += len(l.trials)
	}
	return trials
}

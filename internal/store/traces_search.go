package store

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/evalatch/evalatch/internal/production"
)

// TraceQuery asks for a page of production traces, the newest first.
type TraceQuery struct {
	production.Filter
	// Whole asks for more than the summaries.
	Whole bool
	Paging
	// waitingFor, unless nil, leaves out those with a label from its reviewers.
	waitingFor *production.Queue
}

// tracePosition is a place in the order of traces. Of two that started together, the one that was stored later is the newer.
type tracePosition struct{ Started, Number int64 }

func (p tracePosition) compare(other tracePosition) int {
	return cmp.Or(cmp.Compare(p.Started, other.Started), cmp.Compare(p.Number, other.Number))
}

func (q *TraceQuery) start() tracePosition {
	if q.Until.IsZero() {
		return tracePosition{Started: math.MaxInt64}
	}
	return tracePosition{Started: q.Until.UnixMicro()}
}

// Traces returns a page.
func (s *Store) Traces(ctx context.Context, namespace string, query TraceQuery) (Page[production.Trace], error) {
	// A page may end early, so this bounds what is read in vain.
	const perRead = 64
	at := query.start()
	page, err := startPage[production.Trace](query.Paging, &at)
	if err := cmp.Or(err, query.Validate().Err()); err != nil {
		return Page[production.Trace]{}, err
	}
	body := `NULL`
	if query.Whole {
		body = `body`
	}
	return page.finish(s.snapshot(ctx, func(tx *sql.Tx) error {
		search := traceSearch{from: tx, namespace: namespace, filter: &query.Filter, before: at}
		err := search.leaveOutLabelled(ctx, query.waitingFor)
		if err != nil {
			return err
		}
		numbers, err := search.newest(ctx, page.limit)
		for ; err == nil && len(numbers) > 0; numbers = numbers[min(perRead, len(numbers)):] {
			var row traceRow
			err = eachRowOf(ctx, tx, `SELECT started_at, number, trace_id, summary, `+body+` FROM traces
				WHERE namespace = $1 AND number IN `+numberList(numbers[:min(perRead, len(numbers))])+` ORDER BY started_at DESC, number DESC`,
				[]any{namespace}, []any{&at.Started, &at.Number, &row.id, &row.summary, &row.body}, func() error {
					t, size, err := row.unpack()
					if err != nil {
						return err
					}
					return page.add(*t, size)
				})
		}
		return err
	}))
}

// traceSearch reads the index. It takes several statements, which must see one state of the store.
type traceSearch struct {
	from      querier
	namespace string
	filter    *production.Filter
	before    tracePosition
	// leftOut is by block.
	leftOut map[int64]*traceSet
}

// match is the traces of a block that fit all of a filter but its times.
type match struct {
	block, earliest, latest int64
	members                 traceSet
}

// newest is a position that none of the block's traces is after.
func (m *match) newest() tracePosition { return tracePosition{m.latest, (m.block+1)*blockSize - 1} }

// leaveOutLabelled leaves out the traces with a label from a queue's reviewers, unless it is nil.
func (s *traceSearch) leaveOutLabelled(ctx context.Context, queue *production.Queue) error {
	if s.leftOut = map[int64]*traceSet{}; queue == nil {
		return nil
	}
	var number *int64
	return eachRowOf(ctx, s.from, `SELECT (SELECT number FROM traces t WHERE t.namespace = $1 AND t.trace_id = l.trace_id) FROM labels l WHERE namespace = $1 AND expert = $2`,
		[]any{s.namespace, queue.Experts}, []any{&number}, func() error {
			if number != nil { // else it is a trial's
				block := *number / blockSize
				s.leftOut[block] = cmp.Or(s.leftOut[block], &traceSet{})
				s.leftOut[block].add(*number % blockSize)
			}
			return nil
		})
}

// newest gives the numbers of so many traces, the newest first.
func (s *traceSearch) newest(ctx context.Context, limit int) (numbers []int64, err error) {
	var best []tracePosition
	// floor is the last of a full page.
	floor := tracePosition{Started: math.MinInt64}
	cut := func() {
		if slices.SortFunc(best, func(a, b tracePosition) int { return b.compare(a) }); len(best) >= limit {
			best, floor = best[:limit], best[limit-1]
		}
	}
	err = s.eachMatch(ctx, func(matches []match, rest tracePosition) (bool, error) {
		matches = slices.DeleteFunc(matches, func(m match) bool { return m.newest().compare(floor) < 0 })
		err := s.eachPosition(ctx, matches, func(at tracePosition) {
			if at.compare(floor) > 0 {
				if best = append(best, at); len(best) > limit+blockSize {
					cut()
				}
			}
		})
		cut()
		return rest.compare(floor) > 0, err
	})
	for _, at := range best {
		numbers = append(numbers, at.Number)
	}
	return numbers, err
}

func (s *traceSearch) count(ctx context.Context) (count int, err error) {
	err = s.eachMatch(ctx, func(matches []match, _ tracePosition) (bool, error) {
		var straddling []match
		for _, m := range matches {
			if m.earliest >= s.filter.Since.UnixMicro() && m.newest().compare(s.before) < 0 {
				count += m.members.count()
			} else {
				straddling = append(straddling, m)
			}
		}
		return true, s.eachPosition(ctx, straddling, func(tracePosition) { count++ })
	})
	return count, err
}

// eachMatch visits ever more blocks at a time, those with the newest traces first. No trace of a block that is yet to come is after rest.
func (s *traceSearch) eachMatch(ctx context.Context, visit func(matches []match, rest tracePosition) (goOn bool, err error)) error {
	tags := s.filter.Tags()
	if tags == nil {
		tags = []string{anyTrace}
	}
	m, sets := match{latest: math.MaxInt64, block: math.MaxInt64}, make([]traceSet, len(tags))
	var scores sql.RawBytes
	columns, fields := `block, earliest, latest`, []any{&m.block, &m.earliest, &m.latest}
	args := []any{s.namespace, nil, nil, s.filter.Since.UnixMicro(), s.before.Started, s.before.Number / blockSize}
	for i, tag := range tags {
		fields, args = append(fields, &sets[i]), append(args, tag)
		columns += fmt.Sprintf(`, (SELECT members FROM trace_sets s WHERE s.namespace = $1 AND s.block = b.block AND s.tag = $%d)`, len(args))
	}
	if s.filter.ScoreBelow != nil {
		columns, fields = columns+`, (SELECT scores FROM trace_blocks s WHERE s.namespace = $1 AND s.block = b.block)`, append(fields, &scores)
	}
	for limit := 4; ; limit = min(4*limit, 256) {
		var matches []match
		read := 0
		args[1], args[2] = m.latest, m.block
		// With the limit in an inner query, no plan looks up the sets of more blocks.
		err := eachRowOf(ctx, s.from, fmt.Sprintf(`SELECT %s FROM (SELECT block, earliest, latest FROM trace_blocks
			WHERE namespace = $1 AND (latest, block) < ($2, $3) AND latest >= $4 AND (earliest, block) <= ($5, $6)
			ORDER BY latest DESC, block DESC LIMIT %d) b ORDER BY latest DESC, block DESC`, columns, limit), args, fields, func() error {
			err := s.narrow(&m, sets, scores)
			if read++; m.members != (traceSet{}) {
				matches = append(matches, m)
			}
			return err
		})
		if err != nil {
			return err
		}
		if goOn, err := visit(matches, m.newest()); err != nil || !goOn || read < limit {
			return err
		}
	}
}

// narrow works out a block's members.
func (s *traceSearch) narrow(m *match, sets []traceSet, scores []byte) error {
	m.members = sets[0]
	for i := range sets {
		m.members.intersect(&sets[i])
	}
	if labelled := s.leftOut[m.block]; labelled != nil {
		m.members.subtract(labelled)
	}
	if s.filter.ScoreBelow == nil {
		return nil
	}
	for place := range m.members.places() {
		if int(2*place+2) > len(scores) {
			return errDamagedIndex
		}
		// noScore is above every bound.
		if float64(binary.LittleEndian.Uint16(scores[2*place:]))/scoreSteps >= *s.filter.ScoreBelow {
			m.members.remove(place)
		}
	}
	return nil
}

// eachPosition visits, in no order, the members that fit the filter's times too.
func (s *traceSearch) eachPosition(ctx context.Context, matches []match, visit func(tracePosition)) error {
	if len(matches) == 0 {
		return nil
	}
	members, blocks := map[int64]*traceSet{}, make([]int64, len(matches))
	for i := range matches {
		members[matches[i].block], blocks[i] = &matches[i].members, matches[i].block
	}
	var block int64
	var starts sql.RawBytes
	since := s.filter.Since.UnixMicro()
	return eachRowOf(ctx, s.from, `SELECT block, starts FROM trace_blocks WHERE namespace = $1 AND block IN `+numberList(blocks), []any{s.namespace}, []any{&block, &starts}, func() error {
		for place := range members[block].places() {
			if int(8*place+8) > len(starts) {
				return errDamagedIndex
			}
			if at := (tracePosition{int64(binary.LittleEndian.Uint64(starts[8*place:])), block*blockSize + place}); at.Started >= since && at.compare(s.before) < 0 {
				visit(at)
			}
		}
		return nil
	})
}

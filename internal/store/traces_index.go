package store

import (
	"bytes"
	"cmp"
	"context"
	"database/sql"
	"encoding/binary"
	"errors"
	"iter"
	"maps"
	"math"
	"math/bits"
	"slices"
	"strings"
)

// Two common tags may have no trace in common, which a B-tree finds out only by reading every trace of one of them.
// So traces are indexed in blocks, with a bitmap for each tag.
const (
	blockSize = 1024
	// anyTrace is the tag that all have.
	anyTrace = ""
	// A score has four decimals.
	scoreSteps = 10_000
	noScore    = math.MaxUint16
	// indexedSince is the last migration that left the index empty.
	indexedSince = 9
)

var errDamagedIndex = errors.New("the database is damaged: the index of traces cannot be read")

// traceSet has a bit for each place in a block.
type traceSet [blockSize / 64]uint64

// Scan implements sql.Scanner. NULL is the empty set.
func (s *traceSet) Scan(value any) error {
	stored, _ := value.([]byte)
	if *s = (traceSet{}); value != nil && len(stored) != blockSize/8 {
		return errDamagedIndex
	}
	for i := range len(stored) / 8 {
		s[i] = binary.LittleEndian.Uint64(stored[8*i:])
	}
	return nil
}

func (s *traceSet) bytes() []byte {
	stored := make([]byte, 0, blockSize/8)
	for _, word := range s {
		stored = binary.LittleEndian.AppendUint64(stored, word)
	}
	return stored
}

func (s *traceSet) add(place int64)    { s[place/64] |= 1 << (place % 64) }
func (s *traceSet) remove(place int64) { s[place/64] &^= 1 << (place % 64) }

func (s *traceSet) intersect(other *traceSet) {
	for i := range s {
		s[i] &= other[i]
	}
}

func (s *traceSet) subtract(other *traceSet) {
	for i := range s {
		s[i] &^= other[i]
	}
}

func (s *traceSet) count() (n int) {
	for _, word := range s {
		n += bits.OnesCount64(word)
	}
	return n
}

func (s *traceSet) places() iter.Seq[int64] {
	return func(yield func(int64) bool) {
		for i, word := range s {
			for ; word != 0; word &= word - 1 {
				if !yield(int64(64*i + bits.TrailingZeros64(word))) {
					return
				}
			}
		}
	}
}

// indexEntry is what the index knows of a trace.
type indexEntry struct {
	number, started int64
	score           *float64
	// tags are each between two line breaks.
	tags string
}

// indexChange gathers what a transaction does to the index, so that it writes each row once.
type indexChange map[int64]*blockChange

type blockChange struct {
	added []indexEntry
	// flips are the bits that change, by tag.
	flips map[string]*traceSet
}

// remove takes out an entry that the index holds.
func (c indexChange) remove(entry indexEntry) { c.flip(entry) }

// add puts in an entry whose number the index does not hold.
func (c indexChange) add(entry indexEntry) {
	block := c.flip(entry)
	block.added = append(block.added, entry)
}

func (c indexChange) flip(entry indexEntry) *blockChange {
	block, place := c[entry.number/blockSize], entry.number%blockSize
	if block == nil {
		block = &blockChange{flips: map[string]*traceSet{}}
		c[entry.number/blockSize] = block
	}
	// The line before the first break is anyTrace.
	for tag := range strings.SplitSeq(strings.TrimRight(entry.tags, "\n"), "\n") {
		if block.flips[tag] == nil {
			block.flips[tag] = &traceSet{}
		}
		block.flips[tag][place/64] ^= 1 << (place % 64)
	}
	return block
}

func (c indexChange) write(ctx context.Context, tx *batch, namespace string) error {
	for _, block := range slices.Sorted(maps.Keys(c)) {
		if err := c[block].writeSets(ctx, tx, namespace, block); err != nil {
			return err
		}
		if err := c[block].writeBlock(ctx, tx, namespace, block); err != nil {
			return err
		}
	}
	return nil
}

func (c *blockChange) writeSets(ctx context.Context, tx *batch, namespace string, block int64) error {
	maps.DeleteFunc(c.flips, func(_ string, flips *traceSet) bool { return *flips == traceSet{} })
	tags := slices.Sorted(maps.Keys(c.flips))
	var tag string
	var stored traceSet
	err := withLists(tags, []any{namespace, block}, func(list string, args []any) error {
		return eachRowOf(ctx, tx.tx, `SELECT tag, members FROM trace_sets WHERE namespace = $1 AND block = $2 AND tag IN `+list, args, []any{&tag, &stored}, func() error {
			for i, word := range stored {
				c.flips[tag][i] ^= word
			}
			return nil
		})
	})
	sets := tx.inserter(ctx, `trace_sets (namespace, block, tag, members)`, `ON CONFLICT (namespace, block, tag) DO UPDATE SET members = excluded.members`)
	var emptied []string
	for i := 0; err == nil && i < len(tags); i++ {
		if members := c.flips[tags[i]]; *members == (traceSet{}) {
			emptied = append(emptied, tags[i])
		} else {
			err = sets.add(namespace, block, tags[i], members.bytes())
		}
	}
	if err == nil && slices.Contains(emptied, anyTrace) {
		err = tx.exec(ctx, `DELETE FROM trace_blocks WHERE namespace = $1 AND block = $2`, namespace, block)
	}
	return cmp.Or(err, sets.flush(), withLists(emptied, []any{namespace, block}, func(list string, args []any) error {
		return tx.exec(ctx, `DELETE FROM trace_sets WHERE namespace = $1 AND block = $2 AND tag IN `+list, args...)
	}))
}

func (c *blockChange) writeBlock(ctx context.Context, tx *batch, namespace string, block int64) error {
	if c.added == nil {
		return nil
	}
	var earliest, latest int64 = math.MaxInt64, math.MinInt64
	var scores, starts []byte
	err := tx.tx.QueryRowContext(ctx, `SELECT earliest, latest, scores, starts FROM trace_blocks WHERE namespace = $1 AND block = $2`, namespace, block).
		Scan(&earliest, &latest, &scores, &starts)
	if err != nil && !errors.Is(err, sql.ErrNoRows) {
		return err
	}
	formerBounds, formerScores, formerStarts := [...]int64{earliest, latest}, slices.Clone(scores), slices.Clone(starts)
	for _, entry := range c.added {
		place, score := int(entry.number%blockSize), uint16(noScore)
		if entry.score != nil {
			score = uint16(math.Round(*entry.score * scoreSteps))
		}
		scores = append(scores, make([]byte, max(2*(place+1)-len(scores), 0))...)
		starts = append(starts, make([]byte, max(8*(place+1)-len(starts), 0))...)
		binary.LittleEndian.PutUint16(scores[2*place:], score)
		binary.LittleEndian.PutUint64(starts[8*place:], uint64(entry.started))
		earliest, latest = min(earliest, entry.started), max(latest, entry.started)
	}
	if bytes.Equal(scores, formerScores) && bytes.Equal(starts, formerStarts) && formerBounds == [...]int64{earliest, latest} {
		return nil
	}
	return tx.exec(ctx, `INSERT INTO trace_blocks (namespace, block, earliest, latest, scores, starts) VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (namespace, block)
		DO UPDATE SET earliest = excluded.earliest, latest = excluded.latest, scores = excluded.scores, starts = excluded.starts`, namespace, block, earliest, latest, scores, starts)
}

// indexTraces fills an empty index from the stored traces.
func indexTraces(ctx context.Context, tx *batch) error {
	namespaces, err := listOf(ctx, tx.tx, `SELECT DISTINCT namespace FROM traces`)
	for _, namespace := range namespaces {
		for entry, more := (indexEntry{number: -1}), true; err == nil && more; {
			change := indexChange{}
			err = eachRowOf(ctx, tx.tx, `SELECT number, started_at, score, tags FROM traces WHERE namespace = $1 AND number > $2 ORDER BY number LIMIT $3`,
				[]any{namespace, entry.number, blockSize}, []any{&entry.number, &entry.started, &entry.score, &entry.tags}, func() error {
					change.add(entry)
					return nil
				})
			if more = len(change) > 0; err == nil {
				err = change.write(ctx, tx, namespace)
			}
		}
	}
	return err
}

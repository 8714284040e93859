// Package pattern groups traces by how they failed. It does no I/O.
//
// A cluster is defined by one or two signs that its traces share, and its id comes of those alone. So it can be
// said in words, and keeps its id as traces come and go.
package pattern

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"
	"strings"

	"github.com/evalatch/evalatch/internal/label"
	"github.com/evalatch/evalatch/internal/production"
	"github.com/evalatch/evalatch/internal/stats"
)

// Other is the id of the traces that share no sign with enough others.
const Other = "other"

const (
	// A cluster is divided where a further sign is true of a part that is neither small nor nearly all.
	leastPart      = 5
	leastPartShare = 0.2
	// A trait is true of most of a cluster, and of a far smaller share of the other traces.
	leastTraitShare = 0.6
	leastTraitLead  = 0.3
	maxTraits       = 3
	maxExamples     = 3
)

// Cluster is a group of traces.
type Cluster struct {
	ID   string `json:"id"`
	Size int    `json:"size"`
	// Signs are true of each of its traces, and Traits set most of them apart from the others.
	Signs  []string `json:"signs"`
	Traits []Trait  `json:"traits,omitempty"`
	// Examples are the most typical traces, and Traces all of them, by id.
	Examples []string `json:"examples"`
	Traces   []string `json:"traces"`
}

// Trait is a sign with the shares of the traces that have it.
type Trait struct {
	Sign    string  `json:"sign"`
	Inside  float64 `json:"inside"`
	Outside float64 `json:"outside"`
}

// Collection keeps only the signs of its traces. The zero value is empty.
type Collection struct {
	numbers map[sign]int32
	signs   []sign
	members []*member
}

type member struct {
	id    string
	signs []int32
}

// Add takes a trace with its labels.
func (c *Collection) Add(t *production.Trace, labels []label.Label) {
	if c.numbers == nil {
		c.numbers = map[sign]int32{}
	}
	m := &member{id: t.ID}
	for _, s := range signsOf(t, labels) {
		number, known := c.numbers[s]
		if !known {
			number, c.signs = int32(len(c.signs)), append(c.signs, s)
			c.numbers[s] = number
		}
		m.signs = append(m.signs, number)
	}
	c.members = append(c.members, m)
}

// Len counts the traces.
func (c *Collection) Len() int { return len(c.members) }

// DefaultMinSize keeps the clusters of a large store to a number that can be read.
func (c *Collection) DefaultMinSize() int { return max(2, len(c.members)/1000) }

// Clusters puts each trace in one, whatever the order in which they were added. The largest comes first, and Other last.
func (c *Collection) Clusters(minSize int) []Cluster {
	slices.SortFunc(c.members, func(a, b *member) int { return cmp.Compare(a.id, b.id) })
	everywhere, clusters := tally(c.members), []Cluster{}
	groups, rest := c.divide(c.members, minSize, len(c.members))
	for _, g := range groups {
		size := float64(len(g.members))
		least := max(minSize, leastPart, int(leastPartShare*size))
		parts, others := c.divide(g.members, least, len(g.members)-least)
		// A few that are left over would be no pattern.
		if len(others) > 0 && len(others) < minSize {
			parts, others = parts[:len(parts)-1], slices.Concat(others, parts[len(parts)-1].members)
		}
		for _, part := range parts {
			clusters = append(clusters, c.describe(part.members, everywhere, g.sign, part.sign))
		}
		if len(others) > 0 {
			clusters = append(clusters, c.describe(others, everywhere, g.sign))
		}
	}
	slices.SortFunc(clusters, func(a, b Cluster) int { return cmp.Or(b.Size-a.Size, cmp.Compare(a.ID, b.ID)) })
	if len(rest) > 0 {
		clusters = append(clusters, c.describe(rest, everywhere))
	}
	return clusters
}

type group struct {
	sign    int32
	members []*member
}

// divide goes through the signs, the most telling kind first and then the most common, and gives each the traces
// that are not yet taken, if they are enough. A sign that more than most have divides nothing.
func (c *Collection) divide(members []*member, least, most int) (groups []group, rest []*member) {
	having := map[int32][]*member{}
	for _, m := range members {
		for _, s := range m.signs {
			if c.signs[s].kind != detail {
				having[s] = append(having[s], m)
			}
		}
	}
	maps.DeleteFunc(having, func(_ int32, have []*member) bool { return len(have) < least || len(have) > most })
	taken := map[*member]bool{}
	isTaken := func(m *member) bool { return taken[m] }
	for _, s := range slices.SortedFunc(maps.Keys(having), func(a, b int32) int {
		return cmp.Or(cmp.Compare(c.signs[a].kind, c.signs[b].kind), len(having[b])-len(having[a]), cmp.Compare(c.signs[a].words, c.signs[b].words))
	}) {
		if free := slices.DeleteFunc(having[s], isTaken); len(free) >= least {
			groups = append(groups, group{s, free})
			for _, m := range free {
				taken[m] = true
			}
		}
	}
	return groups, slices.DeleteFunc(slices.Clone(members), isTaken)
}

func tally(members []*member) map[int32]int {
	counts := map[int32]int{}
	for _, m := range members {
		for _, s := range m.signs {
			counts[s]++
		}
	}
	return counts
}

func (c *Collection) describe(members []*member, everywhere map[int32]int, defining ...int32) Cluster {
	cluster, inside := Cluster{ID: Other, Size: len(members), Signs: []string{}}, tally(members)
	for _, s := range defining {
		cluster.Signs = append(cluster.Signs, c.signs[s].words)
	}
	if len(defining) > 0 {
		sum := sha256.Sum256([]byte(strings.Join(cluster.Signs, "\n")))
		cluster.ID, cluster.Traits = hex.EncodeToString(sum[:4]), c.traits(len(members), inside, everywhere, cluster.Signs)
	}
	typicality := make(map[*member]float64, len(members))
	for _, m := range members {
		cluster.Traces = append(cluster.Traces, m.id)
		shared := 0
		for _, s := range m.signs {
			shared += inside[s]
		}
		typicality[m] = float64(shared) / float64(len(m.signs))
	}
	slices.Sort(cluster.Traces)
	typical := slices.SortedFunc(slices.Values(members), func(a, b *member) int {
		return cmp.Or(cmp.Compare(typicality[b], typicality[a]), cmp.Compare(a.id, b.id))
	})
	for _, m := range typical[:min(len(typical), maxExamples)] {
		cluster.Examples = append(cluster.Examples, m.id)
	}
	return cluster
}

func (c *Collection) traits(size int, inside, everywhere map[int32]int, said []string) (traits []Trait) {
	for s, count := range inside {
		trait := Trait{c.signs[s].words, stats.Round(float64(count) / float64(size)), stats.Round(float64(everywhere[s]-count) / float64(max(len(c.members)-size, 1)))}
		// That it calls a tool goes without saying once a sign names it.
		tool, isCall := strings.CutPrefix(trait.Sign, "calls ")
		if count > 1 && trait.Inside >= leastTraitShare && trait.Inside-trait.Outside >= leastTraitLead && !slices.ContainsFunc(said, func(words string) bool {
			return words == trait.Sign || (isCall && slices.Contains(strings.Fields(words), tool))
		}) {
			traits = append(traits, trait)
		}
	}
	slices.SortFunc(traits, func(a, b Trait) int {
		return cmp.Or(cmp.Compare(b.Inside-b.Outside, a.Inside-a.Outside), cmp.Compare(a.Sign, b.Sign))
	})
	return traits[:min(len(traits), maxTraits)]
}

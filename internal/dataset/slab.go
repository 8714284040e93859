package dataset

import (
	"slices"
	"strings"
)

// slab keeps ids and bodies side by side in a few large blocks. The collector then marks those, and not two objects for each scenario.
type slab struct {
	ids    strings.Builder
	bodies []byte
}

func (s *slab) id(id string) string {
	const block = 4 << 10
	if len(id) > s.ids.Cap()-s.ids.Len() {
		s.ids.Reset()
		s.ids.Grow(block)
	}
	s.ids.WriteString(id)
	return s.ids.String()[s.ids.Len()-len(id):]
}

func (s *slab) body(body []byte) []byte {
	const block = 64 << 10
	switch {
	case len(body) > block/16: // it would leave much of a block unused
		return body
	case len(body) > cap(s.bodies)-len(s.bodies):
		s.bodies = make([]byte, 0, block)
	}
	s.bodies = append(s.bodies, body...)
	return slices.Clip(s.bodies[len(s.bodies)-len(body):])
}

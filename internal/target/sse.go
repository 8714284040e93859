package target

import (
	"bufio"
	"bytes"
	"errors"
	"io"
)

// maxStreamBytes is well above MaxReplyBytes because a stream wraps every few characters in an event.
const maxStreamBytes = 8 * MaxReplyBytes

// decoder puts an answer together from one body or from server-sent events.
type decoder interface {
	whole(body []byte) *Fault
	// event takes an event's data, and says whether it was the last.
	event(data []byte) (last bool, failed *Fault)
	// complete says whether a stream may close here.
	complete() bool
}

var errEndedEarly = errors.New("the stream ended early")

// readEvents stops at the last event, since a server may hold the stream open. The error is that of the connection.
func readEvents(stream io.Reader, into decoder) (*Fault, error) {
	limited := &io.LimitedReader{R: stream, N: maxStreamBytes}
	lines := bufio.NewScanner(limited)
	lines.Buffer(nil, MaxReplyBytes)
	lines.Split(atLineBreaks())
	var data []byte
	for lines.Scan() {
		line := bytes.TrimPrefix(lines.Bytes(), []byte("\uFEFF"))
		if value, isData := bytes.CutPrefix(line, []byte("data:")); isData {
			if data = append(append(data, value...), '\n'); len(data) > MaxReplyBytes {
				return nil, errTooLarge
			}
		} else if len(line) == 0 {
			if event := bytes.TrimSpace(data); len(event) > 0 {
				if last, failed := into.event(event); last || failed != nil {
					return failed, nil
				}
			}
			data = nil
		}
	}
	switch {
	case limited.N == 0 || errors.Is(lines.Err(), bufio.ErrTooLong):
		return nil, errTooLarge
	case lines.Err() != nil:
		return nil, lines.Err()
	case !into.complete():
		return nil, errEndedEarly
	default:
		return nil, nil
	}
}

// atLineBreaks ends a line at LF, CRLF or CR, as the standard does. It does not wait to see what follows a CR.
func atLineBreaks() bufio.SplitFunc {
	afterCR := false
	return func(data []byte, _ bool) (int, []byte, error) {
		start := 0
		if afterCR && len(data) > 0 && data[0] == '\n' {
			start = 1
		}
		// Two searches for a byte are far quicker than one for either.
		line, _, atLF := bytes.Cut(data[start:], []byte{'\n'})
		line, _, atCR := bytes.Cut(line, []byte{'\r'})
		if !atLF && !atCR {
			return 0, nil, nil
		}
		afterCR = atCR
		return start + len(line) + 1, line, nil
	}
}

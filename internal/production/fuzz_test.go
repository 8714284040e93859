package production_test

import (
	"net/url"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/evalatch/evalatch/internal/production"
	"github.com/evalatch/evalatch/test/seeded"
)

var filtering = seeded.Property{
	Examples: []string{"service=a+b&outcome=Fail&since=24h&until=2027-01-02&score-below=0.5", "since=2027-01-02T15:04:05.5%2B02:00&tool=a%26b&feedback=down"},
	Holds: func(t rapid.TB, text string) {
		now := time.Date(2027, 1, 4, 12, 0, 0, 0, time.UTC)
		query, _ := url.ParseQuery(text)
		filter, problems := production.ParseFilter(query, now)
		if len(problems) > 0 {
			return
		}
		sent := filter.Query()
		for _, name := range production.Parameters() {
			if query.Has(name) != sent.Has(name) {
				t.Fatalf("%s is lost or made up in %s", name, sent.Encode())
			}
		}
		again, problems := production.ParseFilter(sent, now.Add(time.Hour))
		if len(problems) > 0 || !again.Since.Equal(filter.Since) || !again.Until.Equal(filter.Until) || again.Query().Encode() != sent.Encode() {
			t.Fatalf("%s becomes %s: %v", sent.Encode(), again.Query().Encode(), problems)
		}
	},
}

func FuzzParseFilter(f *testing.F) { filtering.Fuzz(f) }

func TestAFilterReachesTheServerAsItWasRead(t *testing.T) { filtering.Check(t) }

package notify

import (
	"cmp"
	"net/url"
	"path"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/evalatch/evalatch/test/seeded"
)

// The input is a pattern, a space and an address. Nothing is called.
var allowing = seeded.Property{
	Examples: []string{"hooks.test https://hooks.test/a", "*.hooks.test:443 https://A.hooks.test/", "hooks.test:8080 http://hooks.test@other.test:8080", "*.hooks.test http://myhooks.test"},
	Holds: func(t rapid.TB, text string) {
		pattern, written, _ := strings.Cut(text, " ")
		hosts, err := ParseHosts([]string{pattern})
		address, urlErr := url.Parse(written)
		if err != nil || urlErr != nil || !hosts.Allow(address) {
			return
		}
		name, port, _ := strings.Cut(strings.ToLower(strings.TrimSpace(pattern)), ":")
		called := cmp.Or(address.Port(), map[string]string{"http": "80", "https": "443"}[address.Scheme])
		if fits, _ := path.Match(name, strings.ToLower(address.Hostname())); !fits || (port != "" && port != called) {
			t.Fatalf("%q allows %q", pattern, address.Host)
		}
	},
}

func FuzzHosts(f *testing.F) { allowing.Fuzz(f) }

func TestAPatternAllowsOnlyItsHostsAndPort(t *testing.T) { allowing.Check(t) }

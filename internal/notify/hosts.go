package notify

import (
	"cmp"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

const hostName = `[-\w]+(?:\.[-\w]+)*`

var (
	hostForm = regexp.MustCompile(`^(\*\.)?(` + hostName + `)(?::([1-9][0-9]{0,4}))?$`)
	// An IPv6 zone can end like any domain, and letters beyond ASCII are mapped before they are looked up.
	plainName = regexp.MustCompile(`^` + hostName + `$`)

	defaultPorts = map[string]string{"http": "80", "https": "443"}
)

// Hosts are those that may be called. Without them, whoever can edit a gate could send requests from the operator's pod to anywhere.
type Hosts []host

type host struct {
	subdomains bool
	// port is empty for any.
	name, port string
}

// ParseHosts reads NAME or *.DOMAIN, each with an optional :PORT.
func ParseHosts(patterns []string) (hosts Hosts, err error) {
	for _, pattern := range patterns {
		parts := hostForm.FindStringSubmatch(strings.TrimSpace(pattern))
		if parts == nil {
			return nil, fmt.Errorf("%q is not a host; give NAME, NAME:PORT or *.DOMAIN", pattern)
		}
		hosts = append(hosts, host{parts[1] != "", strings.ToLower(parts[2]), parts[3]})
	}
	return hosts, nil
}

// Allow says whether an address may be called.
func (h Hosts) Allow(address *url.URL) bool {
	name, port := strings.ToLower(address.Hostname()), cmp.Or(address.Port(), defaultPorts[address.Scheme])
	return plainName.MatchString(address.Hostname()) && slices.ContainsFunc(h, func(allowed host) bool {
		if allowed.port != "" && allowed.port != port {
			return false
		}
		if allowed.subdomains {
			return strings.HasSuffix(name, "."+allowed.name)
		}
		return name == allowed.name
	})
}

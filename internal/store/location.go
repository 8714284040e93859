package store

import (
	"errors"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
)

// URLVariable holds the operator's URL, which an argument would show to whoever can read its pod.
const URLVariable = "EVALATCH_POSTGRES_URL"

var (
	errNotALocation = errors.New("give the path of a SQLite file, or a URL such as postgres://USER@HOST:5432/DATABASE")
	errAmbiguousURL = errors.New("it is not of the form postgres://USER:PASSWORD@HOST:PORT/DATABASE?NAME=VALUE; percent-encode any of @ / ? & = % within a part, or give the password in PGPASSWORD")
)

// Taking another kind of connection string for a path would make a file with the password in its name.
var connectionString = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)://|^\W*postgres(ql)?:|(^|[\s;])(host|dbname|password)\s*=`)
})

// IsFile says whether a location is a path.
func IsFile(location string) bool { return !connectionString().MatchString(location) }

// Describe gives a location with no password in it, for people to read and to type again.
func Describe(location string) string {
	if IsFile(location) {
		return location
	}
	public, err := withoutPasswords(location)
	if err != nil {
		return "(not shown, since it may hold a password)"
	}
	return public
}

// withoutPasswords refuses a URL in which a part of the password could be taken for the host or the database, which errors name.
func withoutPasswords(location string) (string, error) {
	scheme, rest, _ := strings.Cut(trimURL(location), "://")
	if scheme != "postgres" && scheme != "postgresql" {
		return "", errNotALocation
	}
	public := scheme + "://"
	if account, address, found := strings.Cut(rest, "@"); found {
		if _, err := url.PathUnescape(account); err != nil || strings.ContainsAny(account, "/? ") || strings.Contains(address, "@") {
			return "", errAmbiguousURL
		}
		user, _, _ := strings.Cut(account, ":")
		public, rest = public+user+"@", address
	}
	address, query, _ := strings.Cut(rest, "?")
	if hosts, _, _ := strings.Cut(address, "/"); regexp.MustCompile(`:\d*[^\d,]`).MatchString(regexp.MustCompile(`\[.*?]`).ReplaceAllString(hosts, "")) {
		return "", errAmbiguousURL // what stands for the port is no number
	}
	var settings []string
	for _, setting := range strings.FieldsFunc(query, func(r rune) bool { return r == '&' }) {
		name, value, named := strings.Cut(setting, "=")
		if _, err := url.PathUnescape(setting); err != nil || !named || strings.Contains(value, "=") {
			return "", errAmbiguousURL
		}
		if name, _ = url.PathUnescape(name); !strings.Contains(strings.ToLower(name), "password") {
			settings = append(settings, setting)
		}
	}
	return strings.TrimSuffix(public+address+"?"+strings.Join(settings, "&"), "?"), nil
}

func databaseAt(location string) (database, error) {
	if IsFile(location) {
		path, err := filepath.Abs(location)
		return sqliteFile(path), err
	}
	_, err := withoutPasswords(location)
	return postgresURL(trimURL(location)), err
}

// A Secret that was made from a file has that file's byte order mark and last line break.
func trimURL(location string) string { return strings.Trim(location, "\ufeff \t\r\n") }
